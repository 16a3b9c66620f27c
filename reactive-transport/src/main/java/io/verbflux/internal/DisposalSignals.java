package io.verbflux.internal;

import io.verbflux.core.internal.eventloop.Tasks;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/**
 * What connections and servers do alike when they end. Each result signals on a loop, even if the end has already come.
 * A subscriber that throws, or calls {@code System.exit}, keeps the signal from no other.
 */
final class DisposalSignals {
    private final Executor loop;
    private final Queue<MonoSink<Void>> waiting = new ConcurrentLinkedQueue<>();
    private final Mono<Void> disposed = FatalErrors.guard(Mono.create(this::addWaiting));
    private volatile boolean gone;

    /** {@code whenDisposed} takes the one callback that is to run when the owner is gone. */
    DisposalSignals(Executor loop, Consumer<Runnable> whenDisposed) {
        this.loop = loop;
        whenDisposed.accept(() -> {
            gone = true;
            completeWaiting();
        });
    }

    private void addWaiting(MonoSink<Void> sink) {
        waiting.add(sink);
        sink.onCancel(() -> waiting.remove(sink));
        if (gone) {
            loop.execute(this::completeWaiting);
        }
    }

    private void completeWaiting() {
        if (waiting.size() > 1) {
            loop.execute(this::completeWaiting); // in case that one of them never returns
        }
        // Those that subscribe meanwhile have a task of their own, so that a repeat() cannot keep the loop.
        MonoSink<Void> sink;
        for (int left = waiting.size(); left > 0 && (sink = waiting.poll()) != null; left--) {
            Tasks.runCallback(sink::success);
        }
    }

    Mono<Void> disposed() {
        return disposed;
    }

    /** Watches a future that others share, so cancelling must not reach it, and a failure after that is nobody's. */
    Mono<Void> watch(CompletableFuture<?> future) {
        return FatalErrors.guard(Mono.create(sink -> {
            CompletableFuture<?> unused = future.whenCompleteAsync(
                    (value, failure) -> Tasks.runCallback(() -> {
                        if (failure == null) {
                            sink.success();
                        } else {
                            Throwable cause = failure instanceof CompletionException ? failure.getCause() : null;
                            sink.error(cause != null ? cause : failure);
                        }
                    }),
                    loop);
        }));
    }

    /** The result of a graceful end that has begun, and that ends with this. Cancelling it disposes. */
    Mono<Void> outcome(Supplier<@Nullable RuntimeException> failure, Disposable owner) {
        return disposed.then(Mono.<Void>defer(() -> {
                    RuntimeException loss = failure.get();
                    return loss == null ? Mono.empty() : Mono.error(loss);
                }))
                .doOnCancel(owner::dispose);
    }
}
