package io.verbflux.perf.internal.operator.stat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Snapshot;
import io.verbflux.core.internal.counters.Stall;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ViewsTest {
    private static final long MS = 1_000_000;

    @Test
    void aBusyConnectionsRateGoesByTheTimesOfItsSamples() {
        ConnectionView view = new ConnectionView(at(0, 0, 0), at(900, 1800, 450), 1000 * MS);

        assertThat(view.perSecond(Counter.MESSAGES_SENT)).isCloseTo(2000, within(1e-6));
        assertThat(view.share(Stall.DEVICE)).isCloseTo(0.5, within(1e-6));
        assertThat(view.heldBackBy()).containsExactly(Stall.DEVICE);
    }

    @Test
    void aBurstAfterAPauseIsSpreadOverTheInterval() {
        ConnectionView view = new ConnectionView(at(0, 0, 0), at(60_000, 1800, 25), 1000 * MS);

        assertThat(view.perSecond(Counter.MESSAGES_SENT)).isCloseTo(1800, within(1e-6));
        assertThat(view.heldBackBy()).isEmpty();
    }

    @Test
    void childrenFollowTheirParentsAndACycleHidesNothing() {
        List<Snapshot.Node> nodes = List.of(node(1, 4), node(2, 2), node(3, 1), node(4, 3), node(5, 1));

        assertThat(ResourceTree.rows(nodes))
                .extracting(row -> " ".repeat(row.depth()) + row.node().id())
                .containsExactly("1", " 3", "  4", " 5", "2");
        assertThat(ResourceTree.below(nodes, 3)).extracting(Snapshot.Node::id).containsExactly(3L, 4L);
    }

    private static Snapshot.Connection at(long sampledMs, long sent, long stalledMs) {
        List<Long> slots = new ArrayList<>(Collections.nCopies(Counter.SLOTS, 0L));
        slots.set(Counter.MESSAGES_SENT.slot(), sent);
        slots.set(Stall.DEVICE.slot(), stalledMs * MS);
        return new Snapshot.Connection(1, sampledMs * MS, slots, Map.of());
    }

    private static Snapshot.Node node(long id, long parentId) {
        return new Snapshot.Node(id, parentId, "cm_id", "", Map.of());
    }
}
