package io.verbflux.core.internal.eventloop;

import static io.verbflux.core.internal.jni.TurnDescriptor.RESULT_DRAINED;

import io.verbflux.core.Idle;
import java.util.function.BooleanSupplier;

/** Makes the turn of a loop that has no work: it spins, yields and sleeps, as its {@link Idle} mode says. */
final class Idler {
    private static final int MIN_SPINS = 8;
    private static final int MAX_SPINS = 1024;

    /** After spinning, the loop yields for this long for each spin: a tenth of a millisecond at most. */
    private static final long YIELD_NS_PER_SPIN = 100;

    /** A yield that takes longer has run another thread, which spinning would only have kept waiting. */
    private static final long SHARED_CORE_NS = 4_000;

    private final Idle mode;
    private final WorkRequests requests;
    private final Timers timers;
    private final BooleanSupplier woken;
    private int spins = MAX_SPINS;

    Idler(Idle mode, WorkRequests requests, Timers timers, BooleanSupplier woken) {
        boolean oneCore = Runtime.getRuntime().availableProcessors() == 1;
        this.mode = mode == Idle.ADAPTIVE && oneCore ? Idle.SLEEP : mode;
        this.requests = requests;
        this.timers = timers;
        this.woken = woken;
    }

    /** Returns the result of the last turn that it made. */
    int turn(boolean hasQueues, boolean justWorked) {
        if (!hasQueues || mode == Idle.SLEEP || (mode == Idle.ADAPTIVE && !justWorked)) {
            return sleep();
        }
        int result = requests.turn(spins, 0);
        // Work that was found says nothing about spinning longer: it may have piled up while this thread had no core.
        if (foundWork(result)) {
            return result;
        }
        return mode == Idle.SPIN ? yieldOnce(result) : yieldThenSleep();
    }

    /** Spins less while the core is shared, as the thread that waits for it may be the one that has the work. */
    private int yieldOnce(int result) {
        long beforeNs = System.nanoTime();
        letOthersRun();
        return adapt(System.nanoTime() - beforeNs < SHARED_CORE_NS, result);
    }

    /** The peer may be waiting for this very core, and would else get it once in a time slice. */
    private static void letOthersRun() {
        Backoff.yieldCore();
    }

    private int yieldThenSleep() {
        long startNs = System.nanoTime();
        long nowNs = startNs;
        do {
            long beforeNs = nowNs;
            letOthersRun();
            int result = requests.turn(MIN_SPINS, 0);
            nowNs = System.nanoTime();
            if (foundWork(result)) {
                return adapt(nowNs - beforeNs < SHARED_CORE_NS, result);
            }
        } while (nowNs - startNs < spins * YIELD_NS_PER_SPIN);
        int result = sleep();
        return adapt(foundWork(result) && System.nanoTime() - startNs < MAX_SPINS * YIELD_NS_PER_SPIN, result);
    }

    private int sleep() {
        return requests.turn(0, timers.sleepMs());
    }

    private boolean foundWork(int result) {
        return result != RESULT_DRAINED || woken.getAsBoolean();
    }

    private int adapt(boolean spinningPays, int result) {
        spins = spinningPays ? Math.min(MAX_SPINS, 2 * spins) : Math.max(MIN_SPINS, spins / 2);
        return result;
    }
}
