package io.verbflux.core.internal.eventloop;

import static io.verbflux.core.internal.eventloop.BurstScheduler.BURST_BYTES;
import static io.verbflux.core.internal.eventloop.BurstScheduler.MAX_BUSY_NS;
import static io.verbflux.core.internal.eventloop.BurstScheduler.MAX_CACHED_CONNECTIONS;
import static io.verbflux.core.internal.eventloop.BurstScheduler.MAX_IDLE_NS;
import static io.verbflux.core.internal.eventloop.BurstScheduler.SLOTS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BurstSchedulerTest {
    private static final int FRAME_BYTES = 4096;
    private static final int BURST_FRAMES = BURST_BYTES / FRAME_BYTES;

    private Actor scheduled;
    private long nowNs;
    private long completions;
    private int connections = MAX_CACHED_CONNECTIONS + 1;
    private boolean isUrgent;
    private final BurstScheduler scheduler =
            new BurstScheduler(actor -> scheduled = actor, () -> nowNs, () -> completions, () -> connections);
    private final List<Integer> woken = new ArrayList<>();
    private final List<SendAllowance> streams = IntStream.range(0, SLOTS + 3)
            .mapToObj(number -> scheduler.newAllowance(() -> woken.add(number), () -> isUrgent))
            .toList();

    @Test
    void onALoopWithFewConnectionsNobodyWaits() {
        connections = MAX_CACHED_CONNECTIONS;

        assertThat(streams).allMatch(stream -> send(stream, 3 * BURST_FRAMES - 1) == 3 * BURST_FRAMES - 1);
        assertThat(scheduled).isNull();
    }

    @Test
    void aLoneBacklogAmongManyConnectionsGoesOnWithoutAPause() {
        assertThat(send(streams.get(0), 100 * BURST_FRAMES)).isEqualTo(100 * BURST_FRAMES);
        assertThat(scheduled).isNull();
    }

    @Test
    void aPublishersFirstBurstDoesNotWaitThoughAnotherOfItsStreamDoes() {
        fillSlots();
        SendAllowance waiting = streams.get(SLOTS);

        assertThat(waiting.mayRequest(BURST_BYTES - 1)).isTrue();
        waiting.spend(FRAME_BYTES);

        assertThat(mayGoOn(waiting)).isFalse();
    }

    @Test
    void aBurstThatCouldNotBeginInItsSlotIsKept() {
        fillSlots();
        completions++;
        turn(MAX_BUSY_NS);

        assertThat(woken).containsExactly(SLOTS, SLOTS + 1, SLOTS + 2);
        for (int frame = 0; frame < BURST_FRAMES; frame++) {
            assertThat(send(streams.get(0), 1)).isOne();
        }
        assertThat(scheduled).isNull();
    }

    @Test
    void burstsAreOfEqualLengthAndBeginInTheOrderOfAsking() {
        fillSlots();

        for (int round = 0; round < 3; round++) {
            for (SendAllowance stream : streams) {
                assertThat(send(stream, Integer.MAX_VALUE)).isEqualTo(BURST_FRAMES);
                turn(0);
            }
        }

        assertThat(woken).hasSize(3 * streams.size()).startsWith(SLOTS, SLOTS + 1, SLOTS + 2, 0, 1);
    }

    @Test
    void aStreamWithNoMoreToAskForKeepsNeitherItsSlotNorItsPlace() {
        fillSlots();

        streams.get(5).reset();
        streams.get(SLOTS).reset();
        turn(0);

        assertThat(woken).containsExactly(SLOTS + 1);
    }

    @Test
    void anUrgentStreamStopsWaiting() {
        fillSlots();

        isUrgent = true;

        assertThat(send(streams.get(SLOTS), 2 * BURST_FRAMES)).isEqualTo(2 * BURST_FRAMES);
        assertThat(streams.get(SLOTS).isWaiting()).isFalse();
    }

    @Test
    void slowPeersLoseTheirSlotsSoonWhileTheLoopIsIdleAndMayStillFinish() {
        fillSlots();

        turn(MAX_IDLE_NS - 1);
        assertThat(woken).isEmpty();
        turn(1);

        assertThat(woken).containsExactly(SLOTS, SLOTS + 1, SLOTS + 2);
        assertThat(send(streams.get(0), BURST_FRAMES - 1)).isEqualTo(BURST_FRAMES - 1);
    }

    @Test
    void onABusyLoopSlowBurstsAreCutShortThoughAnotherSlotChangesHands() {
        fillSlots();
        streams.subList(0, SLOTS).forEach(stream -> send(stream, 1));

        send(streams.get(3), BURST_FRAMES - 1);
        completions++;
        turn(MAX_BUSY_NS - 1);
        assertThat(woken).containsExactly(SLOTS);
        assertThat(mayGoOn(streams.get(3))).isFalse();
        completions++;
        turn(1);

        assertThat(woken).containsExactly(SLOTS, SLOTS + 1, SLOTS + 2, 3);
        assertThat(streams.subList(0, SLOTS))
                .filteredOn(BurstSchedulerTest::mayGoOn)
                .hasSize(SLOTS - 3);
    }

    @Test
    void theLoopMaySleepOnceNobodyWaits() {
        fillSlots();

        turn(MAX_BUSY_NS);

        assertThat(streams).noneMatch(SendAllowance::isWaiting);
        assertThat(scheduled).isNull();
    }

    private void fillSlots() {
        assertThat(streams.subList(0, SLOTS)).allMatch(BurstSchedulerTest::mayGoOn);
        assertThat(streams.subList(SLOTS, streams.size()))
                .noneMatch(BurstSchedulerTest::mayGoOn)
                .allMatch(SendAllowance::isWaiting);
    }

    private static int send(SendAllowance stream, int most) {
        int frames = 0;
        for (; frames < most && mayGoOn(stream); frames++) {
            stream.spend(FRAME_BYTES);
        }
        return frames;
    }

    private static boolean mayGoOn(SendAllowance stream) {
        return stream.mayRequest(BURST_BYTES);
    }

    private void turn(long elapsedNs) {
        nowNs += elapsedNs;
        Actor actor = scheduled;
        scheduled = null;
        actor.work.run();
    }
}
