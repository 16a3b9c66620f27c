package io.verbflux.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * What connections and servers do alike when they end. Each result is subscribed to on a loop, so that it signals there
 * even if the end has already come.
 */
final class Endings {
    private final Scheduler loop;
    private final Mono<Void> disposed;

    /** {@code whenDisposed} takes the one callback that is to run when the owner is gone. */
    Endings(Executor loop, Consumer<Runnable> whenDisposed) {
        Sinks.Empty<Void> sink = Sinks.empty();
        whenDisposed.accept(sink::tryEmitEmpty);
        this.loop = Schedulers.fromExecutor(loop);
        this.disposed = sink.asMono().subscribeOn(this.loop);
    }

    Mono<Void> disposed() {
        return disposed;
    }

    /** Watches a future that others share, so cancelling must not reach it. */
    Mono<Void> watch(CompletableFuture<?> future) {
        return Mono.fromFuture(future, true).then().subscribeOn(loop);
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
