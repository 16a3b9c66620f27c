package io.verbflux.perf.internal.bench.workload;

import java.time.Duration;

/** Work that can be timed, again and again. */
public interface Workload {
    /** The warm-up comes in several runs, so that the compiler has also seen a run begin and end. */
    int WARM_UP_RUNS = 4;

    Measurement run(Duration duration) throws InterruptedException;

    default Measurement measure(Duration warmUp, Duration duration) throws InterruptedException {
        for (int i = 0; i < WARM_UP_RUNS && !warmUp.isZero(); i++) {
            run(warmUp.dividedBy(WARM_UP_RUNS));
        }
        return run(duration);
    }
}
