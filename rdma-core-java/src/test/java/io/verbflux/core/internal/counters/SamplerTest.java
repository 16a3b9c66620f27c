package io.verbflux.core.internal.counters;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.internal.eventloop.Timers;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class SamplerTest {
    private final Timers timers = new Timers();
    private final Counters counters = new Counters(() -> 0, () -> 0);
    private long sent;
    private boolean stalled;
    private int samples;

    private final ConnectionCounters connection = counters.addConnection(timers, 1, Map.of(), sample -> {
        samples++;
        sample.add(Counter.MESSAGES_SENT, sent);
        sample.add(Counter.WINDOW, 4);
        if (stalled) {
            sample.stalledBy(Stall.PEER_SUBSCRIBER);
        }
    });

    @Test
    void anIdleConnectionLeavesNoTimerRunning() {
        tick();
        tick();

        assertThat(timers.sleepMs()).isEqualTo(-1);
    }

    @Test
    void activityIsSampledOnceATick() {
        for (; sent < 1000; sent++) {
            connection.touch();
        }
        tick();

        assertThat(samples).isEqualTo(1);
        assertThat(counters.total(Counter.MESSAGES_SENT)).isEqualTo(1000);
    }

    @Test
    void aStallIsTimedWithoutAnyActivityUntilItEnds() {
        stalled = true;
        tick();
        long firstNs = counters.stalledNs(Stall.PEER_SUBSCRIBER);
        tick();
        long secondNs = counters.stalledNs(Stall.PEER_SUBSCRIBER);
        stalled = false;
        tick();

        assertThat(firstNs).isPositive().isLessThan(secondNs);
        assertThat(counters.stalledNs(Stall.PEER_SUBSCRIBER)).isEqualTo(secondNs);
        assertThat(counters.stalledNs(Stall.DEVICE)).isZero();
    }

    @Test
    void aClosedConnectionKeepsItsCountsInTheTotalsButNotItsLevels() {
        tick();
        sent = 7;
        connection.close();
        connection.touch();
        tick();

        assertThat(counters.total(Counter.MESSAGES_SENT)).isEqualTo(7);
        assertThat(counters.total(Counter.WINDOW)).isZero();
        assertThat(counters.connections()).isZero();
        assertThat(timers.sleepMs()).isEqualTo(-1);
    }

    private void tick() {
        while (!timers.runDue()) {
            assertThat(timers.sleepMs()).as("the time to the next tick").isNotNegative();
            LockSupport.parkNanos(1_000_000);
        }
    }
}
