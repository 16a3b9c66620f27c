package io.verbflux.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * What connections and servers do alike when they end. Each result is subscribed to on a loop, so that it signals there
 * even if the end has already come.
 */
final class Endings {
    private final Mono<Void> onLoop;
    private final Mono<Void> disposed;

    /** {@code whenDisposed} takes the one callback that is to run when the owner is gone. */
    Endings(Executor loop, Consumer<Runnable> whenDisposed) {
        Sinks.Empty<Void> sink = Sinks.empty();
        whenDisposed.accept(sink::tryEmitEmpty);
        // Not subscribeOn, which logs an error when it is cancelled as it starts.
        this.onLoop = Mono.create(start -> loop.execute(start::success));
        this.disposed = onLoop.then(sink.asMono());
    }

    Mono<Void> disposed() {
        return disposed;
    }

    /** Watches a future that others share, so cancelling must not reach it, and a failure after that is nobody's. */
    Mono<Void> watch(CompletableFuture<?> future) {
        return onLoop.then(Mono.create(sink -> {
            CompletableFuture<?> unused = future.whenComplete((value, failure) -> {
                if (failure == null) {
                    sink.success();
                } else {
                    Throwable cause = failure instanceof CompletionException ? failure.getCause() : null;
                    sink.error(cause != null ? cause : failure);
                }
            });
        }));
    }

    /** Begins a graceful end on subscription, and disposes on cancellation. */
    Mono<Void> graceful(Runnable begin, Supplier<@Nullable RuntimeException> failure, Disposable owner) {
        return Mono.defer(() -> {
            begin.run();
            return disposed.then(Mono.<Void>defer(() -> {
                        RuntimeException loss = failure.get();
                        return loss == null ? Mono.empty() : Mono.error(loss);
                    }))
                    .doOnCancel(owner::dispose);
        });
    }
}
