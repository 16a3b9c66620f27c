package io.verbflux.internal;

import io.verbflux.Datagram;
import io.verbflux.Envelope;
import io.verbflux.RdmaConnection;
import io.verbflux.core.Decoder;
import io.verbflux.core.internal.datagram.Sender;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.stream.MessageSink;
import io.verbflux.core.internal.stream.MessageSource;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Operators;

/** One subscriber's demand, and the decoding that it pays for. */
abstract class ReceiveSubscription<T> implements Subscription, MessageSink {
    private static final int STARTING = 0;
    private static final int ACTIVE = 1;
    private static final int OVER = 2;

    @SuppressWarnings("rawtypes")
    private static final AtomicLongFieldUpdater<ReceiveSubscription> REQUESTED =
            AtomicLongFieldUpdater.newUpdater(ReceiveSubscription.class, "requested");

    @SuppressWarnings("rawtypes")
    private static final AtomicLongFieldUpdater<ReceiveSubscription> DELIVERED =
            AtomicLongFieldUpdater.newUpdater(ReceiveSubscription.class, "delivered");

    @SuppressWarnings("rawtypes")
    private static final AtomicIntegerFieldUpdater<ReceiveSubscription> STATE =
            AtomicIntegerFieldUpdater.newUpdater(ReceiveSubscription.class, "state");

    private final MessageSource source;
    private final CoreSubscriber<? super T> subscriber;
    private volatile int state = STARTING;

    /** Both only grow, so delivering needs no atomic instruction. */
    private volatile long requested;

    private volatile long delivered;

    private ReceiveSubscription(MessageSource source, CoreSubscriber<? super T> subscriber) {
        this.source = source;
        this.subscriber = subscriber;
    }

    /** Nothing is delivered until {@code onSubscribe} has returned, or the two could overlap. */
    final void start() {
        try {
            subscriber.onSubscribe(this);
        } catch (RuntimeException | Error e) {
            cancel();
            throw e;
        }
        if (STATE.compareAndSet(this, STARTING, ACTIVE)) {
            source.onDemand();
        }
    }

    @Override
    public final void request(long count) {
        if (Operators.validate(count) && Operators.addCap(REQUESTED, this, count) != Long.MAX_VALUE && isActive()) {
            source.onDemand();
        }
    }

    @Override
    public final void cancel() {
        stop();
    }

    /** Returns whether the subscriber still expects signals. */
    private boolean stop() {
        boolean wasLive = STATE.getAndSet(this, OVER) != OVER;
        source.detach(this);
        return wasLive;
    }

    @Override
    public final boolean isActive() {
        return state == ACTIVE;
    }

    @Override
    public final boolean hasDemand() {
        return requested != delivered && isActive();
    }

    /** A subscriber that throws has broken its contract. It is dropped, and the connection goes on unless its handler was that subscriber. */
    final void emit(T value) {
        if (requested != Long.MAX_VALUE) {
            DELIVERED.lazySet(this, delivered + 1);
        }
        try {
            subscriber.onNext(value);
        } catch (Throwable t) {
            Tasks.awaitRoomAfter(t);
            stop();
            FatalErrors.report(t, subscriber);
        }
    }

    @Override
    public final void onEnd(@Nullable Throwable failure) {
        if (!stop()) {
            return;
        }
        try {
            if (failure == null) {
                subscriber.onComplete();
            } else {
                Tasks.awaitRoomAfter(failure);
                subscriber.onError(failure);
            }
        } catch (Throwable t) {
            FatalErrors.report(t, subscriber);
        }
    }

    private static <V> V decode(Decoder<V> decoder, DirectBuffer in, int offset, int length) {
        V value = decoder.decode(in, offset, length);
        if (value == null) {
            throw new NullPointerException(
                    "the decoder " + decoder.getClass().getName() + " returned null, which a Flux cannot carry");
        }
        return value;
    }

    /** For a connection: a decoder that throws fails the subscription. */
    static final class Values<T> extends ReceiveSubscription<T> {
        private final Decoder<T> decoder;

        Values(MessageSource source, CoreSubscriber<? super T> subscriber, Decoder<T> decoder) {
            super(source, subscriber);
            this.decoder = decoder;
        }

        @Override
        public @Nullable Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            T value;
            try {
                value = decode(decoder, in, offset, length);
            } catch (Throwable t) {
                onEnd(t);
                return null;
            }
            emit(value);
            return null;
        }
    }

    /** For messages from many senders: a decoder's failure is left to the source, and the subscription goes on. */
    private abstract static class Wrapped<T, W> extends ReceiveSubscription<W> {
        private final Decoder<T> decoder;

        Wrapped(MessageSource source, CoreSubscriber<? super W> subscriber, Decoder<T> decoder) {
            super(source, subscriber);
            this.decoder = decoder;
        }

        abstract W wrap(T value, Object origin);

        @Override
        public final @Nullable Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            T value;
            try {
                value = decode(decoder, in, offset, length);
            } catch (Throwable t) {
                return t;
            }
            emit(wrap(value, origin));
            return null;
        }
    }

    /** For an inbox: a decoder that throws ends the sender's connection. */
    static final class Envelopes<T> extends Wrapped<T, Envelope<T>> {
        private record Addressed<T>(T value, RdmaConnection connection) implements Envelope<T> {}

        Envelopes(MessageSource source, CoreSubscriber<? super Envelope<T>> subscriber, Decoder<T> decoder) {
            super(source, subscriber, decoder);
        }

        @Override
        Envelope<T> wrap(T value, Object origin) {
            return new Addressed<>(value, (ReactiveConnection) origin);
        }
    }

    /** For a datagram endpoint: a decoder that throws skips the datagram. */
    static final class Datagrams<T> extends Wrapped<T, Datagram<T>> {
        Datagrams(MessageSource source, CoreSubscriber<? super Datagram<T>> subscriber, Decoder<T> decoder) {
            super(source, subscriber, decoder);
        }

        @Override
        Datagram<T> wrap(T value, Object origin) {
            return new ReceivedDatagram<>(value, (Sender) origin);
        }
    }
}
