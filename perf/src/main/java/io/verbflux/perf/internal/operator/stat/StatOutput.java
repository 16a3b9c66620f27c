package io.verbflux.perf.internal.operator.stat;

import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Snapshot;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.eventloop.Blockage;
import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Table;
import io.verbflux.perf.internal.text.Text;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Prints runtimes, as tables or as one line of JSON. */
public final class StatOutput {
    private static final int MAX_INDENT = 8;

    private StatOutput() {}

    public static void print(List<RuntimeView> views, PrintWriter out, boolean json) {
        if (json) {
            new Report().value("runtimes", each(views, StatOutput::runtimeJson)).print(out, true);
            return;
        }
        if (views.isEmpty()) {
            out.println("no process of this user has a verbflux runtime");
        }
        for (int i = 0; i < views.size(); i++) {
            if (i > 0) {
                out.println();
            }
            printRuntime(views.get(i), out);
        }
    }

    private static void printRuntime(RuntimeView view, PrintWriter out) {
        Snapshot snapshot = view.snapshot();
        out.println("process " + view.pid() + ", runtime " + view.number() + ": connections "
                + snapshot.connections().size() + ", pinned " + Sizes.format(snapshot.pinnedBytes()) + ", buffered "
                + Sizes.format(snapshot.bufferedBytes())
                + (snapshot.unlisted() == 0 ? "" : ", not listed for lack of room " + snapshot.unlisted()));
        Blockage blockage = snapshot.blockage();
        if (blockage.loops() != 0) {
            out.println("BLOCKED LOOPS: " + blockage.loops() + ", for " + seconds(blockage.longestNs())
                    + ". Their connections wait. The process's log has the stack.");
        } else if (blockage.totalNs() != 0) {
            out.println("loops were blocked earlier, for " + seconds(blockage.totalNs()) + " in all");
        }
        if (!view.connections().isEmpty()) {
            out.println();
            connectionTable(view.connections()).print(out);
        }
        if (!view.resources().isEmpty()) {
            out.println();
            resourceTable(view.resources()).print(out);
        }
    }

    private static String seconds(long timeNs) {
        return String.format(Locale.ROOT, "%.1f s", timeNs / 1e9);
    }

    private static Table connectionTable(List<ConnectionView> connections) {
        Table table = new Table(
                "ID", "PEER", "DEVICE", "SENT/S", "", "RECEIVED/S", "", "CREDITS", "WINDOW", "READS", "HELD BACK BY");
        for (ConnectionView view : connections) {
            Snapshot.Connection now = view.now();
            String holders = view.heldBackBy().stream()
                    .map(reason -> describe(reason) + " " + Math.round(100 * view.share(reason)) + "%")
                    .collect(Collectors.joining(", "));
            table.row(
                    now.id(),
                    now.attributes().getOrDefault("peer", "-"),
                    now.attributes().getOrDefault("device", "-"),
                    Text.count(view.perSecond(Counter.MESSAGES_SENT)),
                    Text.bandwidth(view.perSecond(Counter.BYTES_SENT)),
                    Text.count(view.perSecond(Counter.MESSAGES_RECEIVED)),
                    Text.bandwidth(view.perSecond(Counter.BYTES_RECEIVED)),
                    now.get(Counter.LINK_CREDITS),
                    now.get(Counter.WINDOW),
                    now.get(Counter.READS_IN_FLIGHT),
                    holders.isEmpty() ? "-" : holders);
        }
        return table;
    }

    private static String describe(Stall reason) {
        return switch (reason) {
            case PEER_SUBSCRIBER -> "the peer's subscriber";
            case PEER_LOOP -> "the peer's loop";
            case DEVICE -> "the device";
            case LOCAL_SUBSCRIBER -> "this side's subscriber";
            case LOCAL_MEMORY -> "this side's maxBufferedBytes";
            case READ_DEPTH -> "the initiator depth";
        };
    }

    private static Table resourceTable(List<Snapshot.Node> resources) {
        Table table = new Table("ID", "RESOURCE", "LABEL", "ATTRIBUTES");
        for (ResourceTree.Row row : ResourceTree.rows(resources)) {
            Snapshot.Node node = row.node();
            table.row(
                    node.id(),
                    "  ".repeat(Math.min(row.depth(), MAX_INDENT)) + node.kind(),
                    node.label().isEmpty() ? "-" : node.label(),
                    node.attributes().entrySet().stream().map(Object::toString).collect(Collectors.joining(" ")));
        }
        return table;
    }

    private static Report runtimeJson(RuntimeView view) {
        return new Report()
                .value("pid", view.pid())
                .value("runtime", view.number())
                .value("pinned_bytes", view.snapshot().pinnedBytes())
                .value("buffered_bytes", view.snapshot().bufferedBytes())
                .value("unlisted", view.snapshot().unlisted())
                .value("blocked_loops", view.snapshot().blockage().loops())
                .value("blocked_longest_ns", view.snapshot().blockage().longestNs())
                .value("blocked_total_ns", view.snapshot().blockage().totalNs())
                .value("connections", each(view.connections(), StatOutput::connectionJson))
                .value("resources", each(view.resources(), StatOutput::resourceJson));
    }

    private static Report connectionJson(ConnectionView view) {
        Report report = new Report()
                .value("id", view.now().id())
                .value("attributes", view.now().attributes());
        for (Counter counter : Counter.ALL) {
            if (counter != Counter.STALLS) {
                report.value(key(counter), view.now().get(counter));
            }
            if (counter.isCumulative()) {
                report.value(key(counter) + "_per_second", view.perSecond(counter));
            }
        }
        Report stalledNs = new Report();
        Report shares = new Report();
        for (Stall reason : Stall.ALL) {
            stalledNs.value(key(reason), view.now().stalledNs(reason));
            shares.value(key(reason), view.share(reason));
        }
        return report.value("stalled_ns", stalledNs.values())
                .value("stalled_share", shares.values())
                .value(
                        "held_back_by",
                        view.heldBackBy().stream().map(StatOutput::key).toList());
    }

    private static Report resourceJson(Snapshot.Node node) {
        return new Report()
                .value("id", node.id())
                .value("parent_id", node.parentId() == 0 ? null : node.parentId())
                .value("kind", node.kind())
                .value("label", node.label())
                .value("attributes", node.attributes());
    }

    private static <T> List<Map<String, @Nullable Object>> each(List<T> items, Function<T, Report> toJson) {
        return items.stream().map(item -> toJson.apply(item).values()).toList();
    }

    private static String key(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }
}
