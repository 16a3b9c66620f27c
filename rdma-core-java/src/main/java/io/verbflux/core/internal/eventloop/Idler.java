package io.verbflux.core.internal.eventloop;

import static io.verbflux.core.internal.jni.TurnDescriptor.RESULT_DRAINED;

import io.verbflux.core.Idle;
import java.util.function.BooleanSupplier;

/** Makes the turn of a loop that has no work: it spins or sleeps, as its {@link Idle} mode says. */
final class Idler {
    /** About what it takes the peer to wake and answer. */
    private static final long SPIN_NS = 50_000;

    /** On a busy core, which it cannot yield: time for a peer that is awake, and little lost if the peer needs this core. */
    private static final long BUSY_SPIN_NS = 5_000;

    private static final int POLLS_PER_CLOCK_READ = 32;
    private static final int MIN_POLLS_PER_YIELD = 8;
    private static final int MAX_POLLS_PER_YIELD = 1024;
    /** A yield that takes longer has run another thread, which spinning would only have kept waiting. */
    private static final long SHARED_CORE_NS = 4_000;

    private final Idle mode;
    private final WorkRequests requests;
    private final Timers timers;
    private final BooleanSupplier woken;

    /** An answer to a request comes soon, however long it is until the next request. So these are predicted apart. */
    private final SpinPredictor afterSending = new SpinPredictor();

    private final SpinPredictor otherwise = new SpinPredictor();
    private final YieldPolicy yields = new YieldPolicy();
    private int maxSleepMs = -1;
    private int pollsPerYield = MAX_POLLS_PER_YIELD;

    Idler(Idle mode, WorkRequests requests, Timers timers, BooleanSupplier woken) {
        this.mode = mode;
        this.requests = requests;
        this.timers = timers;
        this.woken = woken;
    }

    /** Returns the result of the last turn that it made. */
    int turn(boolean hasQueues, boolean justWorked) {
        if (hasQueues && mode == Idle.SPIN) {
            return spinThenYield();
        }
        if (!hasQueues || mode == Idle.SLEEP || !justWorked) {
            return sleep();
        }
        SpinPredictor predictor = requests.takeHasSent() ? afterSending : otherwise;
        // Work that is there already says nothing about spinning: it may have come while this thread had no core.
        int result = requests.turn(0, 0);
        if (foundWork(result)) {
            return result;
        }
        if (predictor.shouldSpin()) {
            result = spin();
            if (foundWork(result)) {
                predictor.onHit();
                return result;
            }
            predictor.onMiss();
        }
        return sleep();
    }

    private int spin() {
        int result = requests.turn(POLLS_PER_CLOCK_READ, 0);
        if (foundWork(result)) {
            return result;
        }
        long startNs = System.nanoTime();
        for (long nowNs = startNs; !foundWork(result) && nowNs - startNs < SPIN_NS; nowNs = System.nanoTime()) {
            if (yields.mayYield(nowNs)) {
                Backoff.yieldCore();
                yields.onYield(nowNs, System.nanoTime());
            } else if (nowNs - startNs >= BUSY_SPIN_NS) {
                break;
            }
            result = requests.turn(POLLS_PER_CLOCK_READ, 0);
        }
        return result;
    }

    /** The peer may be waiting for this very core, and would else get it once in a time slice. */
    private int spinThenYield() {
        int result = requests.turn(pollsPerYield, 0);
        if (!foundWork(result)) {
            long beforeNs = System.nanoTime();
            Backoff.yieldCore();
            pollsPerYield = System.nanoTime() - beforeNs < SHARED_CORE_NS
                    ? Math.min(MAX_POLLS_PER_YIELD, 2 * pollsPerYield)
                    : Math.max(MIN_POLLS_PER_YIELD, pollsPerYield / 2);
        }
        return result;
    }

    private int sleep() {
        // Without a limit each is -1, which as an unsigned number is the longest.
        int timersMs = timers.sleepMs();
        return requests.turn(0, Integer.compareUnsigned(timersMs, maxSleepMs) < 0 ? timersMs : maxSleepMs);
    }

    void limitSleep(int ms) {
        maxSleepMs = ms;
    }

    private boolean foundWork(int result) {
        return result != RESULT_DRAINED || woken.getAsBoolean();
    }
}
