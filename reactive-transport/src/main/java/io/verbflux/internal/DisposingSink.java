package io.verbflux.internal;

import io.verbflux.core.internal.eventloop.Tasks;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.MonoSink;

/**
 * Wraps a {@code MonoSink}. It gives the subscriber something that must be disposed, or disposes it if the subscriber
 * cancels before getting it.
 */
final class DisposingSink<T extends Disposable> {
    private final MonoSink<T> sink;
    private volatile boolean cancelled;
    private volatile @Nullable T value;

    DisposingSink(MonoSink<T> sink) {
        this.sink = sink;
    }

    /** {@code abandon} stops the work that would lead to the value. */
    void onCancel(Runnable abandon) {
        sink.onCancel(() -> {
            cancelled = true;
            abandon.run();
            T late = value;
            if (late != null) {
                late.dispose();
            }
        });
    }

    void succeed(T made) {
        value = made;
        if (cancelled) {
            made.dispose();
        } else {
            Tasks.runCallback(() -> sink.success(made));
        }
    }

    void fail(Throwable failure) {
        if (!cancelled) {
            Tasks.runCallback(() -> sink.error(failure));
        }
    }
}
