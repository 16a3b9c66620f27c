package io.verbflux.internal.call;

import io.verbflux.core.internal.multiplex.MultiplexedStream;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/** The values that a channel's caller sends, for one subscriber. Any thread may subscribe, and the loop does the rest. */
final class ChannelInput extends Flux<Object> implements Subscription {
    private final MultiplexedStream stream;
    private final Consumer<Throwable> onThrown;
    private final AtomicBoolean isTaken = new AtomicBoolean();

    /** Demand that the loop has yet to see. */
    private final AtomicLong pending = new AtomicLong();

    private volatile boolean isCancelled;
    private volatile @Nullable Throwable failure;

    /** Set once {@code onSubscribe} has returned, as no other signal may overlap that. */
    private @Nullable CoreSubscriber<Object> subscriber;

    private volatile @Nullable DemandForecast forecast;
    private boolean hasEnded;

    /** {@code onThrown} gets what the subscriber throws. */
    ChannelInput(MultiplexedStream stream, Consumer<Throwable> onThrown) {
        this.stream = stream;
        this.onThrown = onThrown;
    }

    @Override
    public void subscribe(CoreSubscriber<? super Object> actual) {
        if (isTaken.getAndSet(true)) {
            Operators.error(
                    actual,
                    new IllegalStateException(
                            "a channel's input has one subscriber. To have more, share it with publish()."));
            return;
        }
        forecast = DemandForecast.of(actual);
        actual.onSubscribe(this);
        stream.onLoop(() -> {
            subscriber = isCancelled ? null : actual;
            passDemand();
            signalEnd();
        });
    }

    @Override
    public void request(long count) {
        if (!Operators.validate(count)) {
            return;
        }
        DemandForecast current = forecast;
        if (current != null) {
            current.onRequest(count);
        }
        if (pending.getAndAccumulate(count, Operators::addCap) == 0) {
            stream.onLoop(this::passDemand);
        }
    }

    private void passDemand() {
        long count = subscriber == null ? 0 : pending.getAndSet(0);
        if (count != 0) {
            DemandForecast current = forecast;
            if (current != null) {
                stream.forecast(current.total());
            }
            stream.request(count);
        }
    }

    @Override
    public void cancel() {
        isCancelled = true;
        stream.onLoop(() -> {
            subscriber = null;
            stream.cancel();
        });
    }

    boolean isWanted() {
        return subscriber != null && !isCancelled;
    }

    void emit(Object value) {
        try {
            if (subscriber != null) {
                subscriber.onNext(value);
            }
        } catch (Throwable t) {
            subscriber = null;
            onThrown.accept(t);
        }
    }

    /** The first end stands. */
    void end(@Nullable Throwable cause) {
        if (!hasEnded) {
            hasEnded = true;
            failure = cause;
            signalEnd();
        }
    }

    private void signalEnd() {
        CoreSubscriber<Object> last = subscriber;
        if (!hasEnded || last == null || isCancelled) {
            return;
        }
        subscriber = null;
        Throwable cause = failure;
        try {
            if (cause == null) {
                last.onComplete();
            } else {
                last.onError(cause);
            }
        } catch (Throwable t) {
            onThrown.accept(t);
        }
    }

    /** Any thread may call. */
    @SuppressWarnings("ReferenceEquality")
    boolean hasFailedWith(Throwable other) {
        return failure == other;
    }
}
