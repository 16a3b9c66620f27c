package io.verbflux.perf.internal.bench.workload;

import io.verbflux.perf.internal.client.ServiceClient;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import reactor.core.publisher.Mono;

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

    /** Runs work that must end soon after the condition that it is given turns false, and waits for its end. */
    static void runFor(Duration duration, Function<BooleanSupplier, Mono<Void>> work) {
        CompletableFuture<Long> timer = Mono.delay(duration).toFuture();
        try {
            ServiceClient.await(work.apply(() -> !timer.isDone()).thenReturn(true), duration);
        } finally {
            timer.cancel(false);
        }
    }
}
