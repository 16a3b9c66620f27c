package io.verbflux.perf.internal.operator.stat;

import io.verbflux.core.internal.counters.Snapshot;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** What is shown of one runtime. */
public record RuntimeView(
        long pid, int number, Snapshot snapshot, List<ConnectionView> connections, List<Snapshot.Node> resources) {
    static RuntimeView of(long pid, int number, Snapshot before, Snapshot now, long intervalNs) {
        Map<Long, Snapshot.Connection> earlier =
                before.connections().stream().collect(Collectors.toMap(Snapshot.Connection::id, Function.identity()));
        List<ConnectionView> connections = now.connections().stream()
                .map(connection ->
                        new ConnectionView(earlier.getOrDefault(connection.id(), connection), connection, intervalNs))
                .toList();
        return new RuntimeView(pid, number, now, connections, now.resources());
    }

    /** Narrows the views to what has that id, and leaves out the runtimes in which nothing has. */
    public static List<RuntimeView> select(List<RuntimeView> views, long id) {
        return views.stream()
                .map(view -> view.only(id))
                .filter(view -> !view.connections.isEmpty() || !view.resources.isEmpty())
                .toList();
    }

    private RuntimeView only(long id) {
        List<ConnectionView> chosen =
                connections.stream().filter(view -> view.now().id() == id).toList();
        return new RuntimeView(pid, number, snapshot, chosen, ResourceTree.below(resources, id));
    }
}
