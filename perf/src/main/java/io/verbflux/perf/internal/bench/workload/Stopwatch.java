package io.verbflux.perf.internal.bench.workload;

import io.verbflux.perf.internal.client.ServiceClient;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Tells work that runs on other threads when to stop. */
public final class Stopwatch {
    private volatile boolean running = true;

    public boolean isRunning() {
        return running;
    }

    void stop() {
        running = false;
    }

    /** Runs {@code work}, which must end soon after {@link #isRunning} turns false, and waits for its end. */
    public void runFor(Duration duration, Mono<Void> work) {
        Disposable alarm = Schedulers.parallel().schedule(this::stop, duration.toNanos(), TimeUnit.NANOSECONDS);
        try {
            ServiceClient.await(work.thenReturn(true), duration);
        } finally {
            alarm.dispose();
        }
    }
}
