package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Operators;

/**
 * RSocket's subscription. It lends each frame for one {@code onNext}, as RSocket's own transports do. The loop signals,
 * but for {@link #tryRun}.
 */
final class FrameReceiver implements Subscription {
    private final CoreSubscriber<? super ByteBuf> actual;
    private final Runnable onDemand;
    private final Consumer<Throwable> onFailure;
    private final Runnable onCancel;
    private final AtomicLong demand = new AtomicLong();

    /** Keeps the signals serial. Nobody parks on it. */
    private final ReentrantLock signalling = new ReentrantLock();

    private volatile boolean subscribed;
    private volatile boolean done;

    FrameReceiver(
            CoreSubscriber<? super ByteBuf> actual,
            Runnable onDemand,
            Consumer<Throwable> onFailure,
            Runnable onCancel) {
        this.actual = actual;
        this.onDemand = onDemand;
        this.onFailure = onFailure;
        this.onCancel = onCancel;
    }

    /** Nothing is signalled until {@code onSubscribe} has returned. */
    void start() {
        try {
            actual.onSubscribe(this);
        } catch (RuntimeException | Error e) {
            cancel();
            throw e;
        }
        subscribed = true;
        onDemand.run();
    }

    @Override
    public void request(long count) {
        if (Operators.validate(count)) {
            demand.accumulateAndGet(count, Operators::addCap);
            onDemand.run();
        }
    }

    @Override
    public void cancel() {
        done = true;
        onCancel.run();
    }

    boolean isSubscribed() {
        return subscribed;
    }

    /** Once it is done, it drops all that comes, so that the peer can finish. */
    boolean hasDemand() {
        return subscribed && (done || demand.get() > 0);
    }

    /** Whether it may be given a frame at any time. */
    boolean takesAll() {
        return subscribed && demand.get() == Long.MAX_VALUE && !done;
    }

    /** Releases the frame. */
    void onNext(ByteBuf frame) {
        lock();
        try {
            if (!done) {
                if (demand.get() != Long.MAX_VALUE) {
                    demand.getAndUpdate(left -> left == Long.MAX_VALUE ? left : left - 1);
                }
                actual.onNext(frame);
            }
        } catch (RuntimeException | Error e) {
            // Such as for a frame of an unknown type. No later frame would make sense without this one.
            onFailure.accept(e);
        } finally {
            signalling.unlock();
            frame.release();
        }
    }

    /** Runs a short task that signals, unless another thread signals for all of that time. Any thread may call. */
    boolean tryRun(Runnable task, long timeoutNs) {
        for (long startNs = System.nanoTime(); !signalling.tryLock(); Thread.onSpinWait()) {
            if (System.nanoTime() - startNs >= timeoutNs) {
                return false;
            }
        }
        try {
            task.run();
            return true;
        } finally {
            signalling.unlock();
        }
    }

    private void lock() {
        while (!signalling.tryLock()) {
            Thread.onSpinWait();
        }
    }

    void finish(@Nullable Throwable failure) {
        if (done || !subscribed) {
            return;
        }
        done = true;
        lock();
        try {
            if (failure == null) {
                actual.onComplete();
            } else {
                actual.onError(failure);
            }
        } catch (RuntimeException e) {
            Operators.onErrorDropped(e, actual.currentContext());
        } finally {
            signalling.unlock();
            onDemand.run();
        }
    }
}
