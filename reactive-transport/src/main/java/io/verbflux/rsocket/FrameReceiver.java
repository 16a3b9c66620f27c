package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.util.context.Context;

/** Lends each frame to RSocket for one {@code onNext}, as RSocket's own transports do. The loop signals. */
final class FrameReceiver implements CoreSubscriber<ByteBuf>, Subscription {
    private final CoreSubscriber<? super ByteBuf> actual;
    private final Consumer<@Nullable Throwable> onEnd;
    private final Runnable onCancel;
    private volatile @Nullable Subscription upstream;
    private volatile boolean unbounded;
    private volatile boolean subscribed;
    private volatile boolean done;

    /** {@code onEnd} is given the end of the input, and decides what to {@link #finish} with. */
    FrameReceiver(CoreSubscriber<? super ByteBuf> actual, Consumer<@Nullable Throwable> onEnd, Runnable onCancel) {
        this.actual = actual;
        this.onEnd = onEnd;
        this.onCancel = onCancel;
    }

    @Override
    public Context currentContext() {
        return actual.currentContext();
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        upstream = subscription;
        actual.onSubscribe(this);
        subscribed = true;
    }

    @Override
    public void request(long count) {
        if (count == Long.MAX_VALUE) {
            unbounded = true;
        }
        Objects.requireNonNull(upstream).request(count);
    }

    @Override
    public void cancel() {
        done = true;
        Objects.requireNonNull(upstream).cancel();
        onCancel.run();
    }

    /** Whether it may be given a frame at any time. */
    boolean takesAll() {
        return subscribed && unbounded && !done;
    }

    @Override
    public void onNext(ByteBuf frame) {
        try {
            if (!done) {
                actual.onNext(frame);
            }
        } catch (RuntimeException | Error e) {
            // Such as for a frame of an unknown type. No later frame would make sense without this one.
            onEnd.accept(e);
        } finally {
            frame.release();
        }
    }

    @Override
    public void onError(Throwable failure) {
        onEnd.accept(failure);
    }

    @Override
    public void onComplete() {
        onEnd.accept(null);
    }

    void finish(@Nullable Throwable failure) {
        if (done || !subscribed) {
            return;
        }
        done = true;
        if (failure == null) {
            actual.onComplete();
        } else {
            actual.onError(failure);
        }
    }
}
