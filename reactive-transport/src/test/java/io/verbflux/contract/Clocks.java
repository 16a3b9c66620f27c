package io.verbflux.contract;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.runtime.Engine;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * Moves the clocks of a runtime's loops, which time {@code peerTimeout} and the grace. They go on running as well, so a
 * test picks a timeout that is too long to pass by itself.
 *
 * <p>A peer gets no time to answer meanwhile. To show that a live peer is kept beyond the timeout, wait in real time.
 */
public final class Clocks {
    /** Longer than {@link Await#LIMIT}, so that a test fails if moving the clock has no effect. */
    public static final Duration TIMEOUT = Await.LIMIT.multipliedBy(2);

    private Clocks() {}

    /** Goes from deadline to deadline, so that each periodic check of that time runs. */
    public static void advance(RdmaRuntime runtime, Duration time) {
        for (Loop loop : Engine.of(runtime).loops()) {
            for (long leftNs = time.toNanos(); leftNs > 0; ) {
                long maxNs = leftNs;
                leftNs -= Await.result(CompletableFuture.supplyAsync(() -> step(loop.timers(), maxNs), loop));
            }
        }
    }

    /** For a silent peer, whose last answer may still be on its way and start the timeout anew. */
    public static void advanceUntil(RdmaRuntime runtime, String what, BooleanSupplier condition) {
        Await.until(what, () -> {
            advance(runtime, TIMEOUT.dividedBy(10));
            return condition.getAsBoolean();
        });
    }

    /** A loop that is kept busy would look at its timers only once in many turns. */
    private static long step(Timers timers, long maxNs) {
        long stepNs = timers.skip(maxNs);
        timers.runDue();
        return stepNs;
    }
}
