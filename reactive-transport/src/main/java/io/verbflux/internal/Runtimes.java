package io.verbflux.internal;

import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.runtime.Engine;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Gives {@code bind} and {@code connect} their runtime, without blocking their subscriber. */
public final class Runtimes {
    private Runtimes() {}

    /** What {@code make} gives on that runtime, or else on the shared one. It fails if the runtime fails first. */
    public static <T> Mono<T> use(@Nullable RdmaRuntime runtime, Function<RdmaRuntime, Mono<T>> make) {
        return Mono.defer(() -> {
            RdmaRuntime running = runtime != null ? runtime : Engine.sharedIfRunning();
            return running != null ? useOn(running, make) : startShared().flatMap(started -> useOn(started, make));
        });
    }

    private static <T> Mono<T> useOn(RdmaRuntime runtime, Function<RdmaRuntime, Mono<T>> make) {
        Mono<T> failure = Mono.create(sink -> sink.onDispose(Engine.of(runtime).whenFailed(sink::error)::run));
        return failure.or(make.apply(runtime));
    }

    /** On a thread of its own, so that the runtime's threads inherit from the subscriber and not from a pool. */
    private static Mono<RdmaRuntime> startShared() {
        try {
            return Mono.fromFuture(CompletableFuture.supplyAsync(RdmaRuntime::shared, Runtimes::startThread), true);
        } catch (OutOfMemoryError e) {
            return Mono.error(new ResourceLimitException("cannot start the shared runtime: " + e.getMessage()
                    + ". Raise the limit on threads (ulimit -u, or the container's pids limit), or on memory."));
        }
    }

    private static void startThread(Runnable task) {
        Thread thread = new Thread(null, task, "verbflux-start", 0, false);
        thread.setDaemon(true);
        thread.start();
    }
}
