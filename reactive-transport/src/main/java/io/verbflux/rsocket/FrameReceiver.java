package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.verbflux.core.internal.eventloop.Backoff;
import java.util.concurrent.atomic.AtomicInteger;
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
    private static final long SPIN_NS = 5_000;
    private static final long SLEEP_NS = 100_000;

    private final CoreSubscriber<? super ByteBuf> actual;
    private final Runnable onDemand;
    private final Consumer<Throwable> onFailure;
    private final Runnable onCancel;
    private final AtomicLong demand = new AtomicLong();

    /** Keeps the signals serial. Its waiters poll, since BlockHound would refuse a non-blocking thread the lock's own wait. */
    private final ReentrantLock signalling = new ReentrantLock();

    /** The tasks that wait. They go before the next frame, as they would sleep through the gaps between frames. */
    private final AtomicInteger waitingTasks = new AtomicInteger();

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
        if (!signalling.tryLock() && (timeoutNs == 0 || !awaitLock(timeoutNs))) {
            return false;
        }
        try {
            task.run();
            return true;
        } finally {
            signalling.unlock();
        }
    }

    private boolean awaitLock(long timeoutNs) {
        waitingTasks.incrementAndGet();
        try {
            for (long startNs = System.nanoTime(); !signalling.tryLock(); pause(startNs)) {
                if (System.nanoTime() - startNs >= timeoutNs) {
                    return false;
                }
            }
            return true;
        } finally {
            waitingTasks.decrementAndGet();
        }
    }

    private void lock() {
        if (!tryLockInTurn()) {
            long startNs = System.nanoTime();
            do {
                pause(startNs);
            } while (!tryLockInTurn());
        }
    }

    private boolean tryLockInTurn() {
        return (waitingTasks.get() == 0 || signalling.isHeldByCurrentThread()) && signalling.tryLock();
    }

    /** It soon sleeps, as the holder may be waiting for this very core. */
    private static void pause(long startNs) {
        if (System.nanoTime() - startNs < SPIN_NS) {
            Backoff.spin();
        } else {
            Backoff.sleep(SLEEP_NS);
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
