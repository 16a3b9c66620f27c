package io.verbflux.core.internal.eventloop;

import static io.verbflux.core.internal.eventloop.YieldPolicy.LONG_YIELD_NS;
import static io.verbflux.core.internal.eventloop.YieldPolicy.MAX_PAUSE_NS;
import static io.verbflux.core.internal.eventloop.YieldPolicy.MIN_PAUSE_NS;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class YieldPolicyTest {
    private static final long STEP_NS = 100_000;
    private static final long TIME_SLICE_NS = 3_000_000;
    private static final long MINUTE_NS = 60_000_000_000L;

    private final YieldPolicy policy = new YieldPolicy();
    /** System.nanoTime may start anywhere, and overflow. */
    private long nowNs = Long.MAX_VALUE - MIN_PAUSE_NS / 2;

    private void yieldFor(long durationNs) {
        policy.onYield(nowNs, nowNs += durationNs);
    }

    private long awaitEndOfPause() {
        long startNs = nowNs;
        while (!policy.mayYield(nowNs)) {
            nowNs += STEP_NS;
        }
        return nowNs - startNs;
    }

    @Test
    void aShortYieldAllowsTheNext() {
        yieldFor(LONG_YIELD_NS - 1);

        assertThat(awaitEndOfPause()).isZero();
    }

    @Test
    void aCoreThatStaysBusyIsHardlyEverGivenAway() {
        long startNs = nowNs;
        long lostNs = 0;
        while (nowNs - startNs < MINUTE_NS) {
            yieldFor(TIME_SLICE_NS);
            lostNs += TIME_SLICE_NS;
            assertThat(awaitEndOfPause()).isBetween(MIN_PAUSE_NS, MAX_PAUSE_NS);
        }

        assertThat(lostNs).isLessThan(MINUTE_NS / 500);
    }

    @Test
    void aLongYieldAfterAQuietTimeStartsWithTheShortestPause() {
        for (int i = 0; i < 5; i++) {
            yieldFor(TIME_SLICE_NS);
            awaitEndOfPause();
        }
        nowNs += MIN_PAUSE_NS;
        yieldFor(TIME_SLICE_NS);

        assertThat(awaitEndOfPause()).isEqualTo(MIN_PAUSE_NS);
    }
}
