package io.verbflux.core.internal.counters;

import io.verbflux.core.internal.eventloop.Blockage;
import java.util.List;
import java.util.Map;

/**
 * What a counters file held at one moment, by id. Every figure and text in it is untrusted.
 *
 * @param unlisted how many connections and resources the file had no room for
 */
public record Snapshot(
        long pinnedBytes,
        long bufferedBytes,
        long unlisted,
        Blockage blockage,
        List<Connection> connections,
        List<Node> resources) {
    /** A connection, as it was at {@code sampledNs} on its process's monotonic clock. */
    public record Connection(long id, long sampledNs, List<Long> slots, Map<String, String> attributes) {
        public long get(Counter counter) {
            return slots.get(counter.slot());
        }

        public long stalledNs(Stall reason) {
            return slots.get(reason.slot());
        }

        public boolean isStalledBy(Stall reason) {
            return (get(Counter.STALLS) & reason.bit()) != 0;
        }
    }

    /** A resource. Without a parent, {@code parentId} is 0. */
    public record Node(long id, long parentId, String kind, String label, Map<String, String> attributes) {}
}
