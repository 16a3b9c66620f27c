package io.verbflux.perf.internal.operator.stat;

import io.verbflux.core.internal.counters.Snapshot;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Puts resources, which come in the order of their ids, below their parents. */
final class ResourceTree {
    record Row(int depth, Snapshot.Node node) {}

    private ResourceTree() {}

    /** A parent must come before its child, or the child is a root. So no file can make a cycle. */
    static List<Row> rows(List<Snapshot.Node> nodes) {
        Map<Long, List<Snapshot.Node>> children = new HashMap<>();
        List<Snapshot.Node> roots = new ArrayList<>();
        for (Snapshot.Node node : nodes) {
            children.getOrDefault(node.parentId(), roots).add(node);
            children.put(node.id(), new ArrayList<>());
        }
        List<Row> rows = new ArrayList<>();
        ArrayDeque<Row> pending = new ArrayDeque<>();
        push(pending, 0, roots);
        for (Row row; (row = pending.poll()) != null; ) {
            rows.add(row);
            push(pending, row.depth() + 1, children.getOrDefault(row.node().id(), List.of()));
        }
        return rows;
    }

    /** The resource with that id or those of the connection with that id, and all below them. */
    static List<Snapshot.Node> below(List<Snapshot.Node> nodes, long id) {
        Set<Long> chosen = new HashSet<>();
        List<Snapshot.Node> found = new ArrayList<>();
        for (Snapshot.Node node : nodes) {
            if (node.id() == id
                    || chosen.contains(node.parentId())
                    || Long.toString(id).equals(node.attributes().get("connection"))) {
                chosen.add(node.id());
                found.add(node);
            }
        }
        return found;
    }

    private static void push(ArrayDeque<Row> pending, int depth, List<Snapshot.Node> nodes) {
        for (int i = nodes.size() - 1; i >= 0; i--) {
            pending.push(new Row(depth, nodes.get(i)));
        }
    }
}
