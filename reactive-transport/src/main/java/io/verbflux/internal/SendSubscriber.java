package io.verbflux.internal;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.core.internal.stream.ValueSink;
import io.verbflux.core.internal.stream.ValueSource;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/** Feeds a publisher's values into one send, and ends the send's {@code Mono}. */
public final class SendSubscriber<T> implements CoreSubscriber<T> {
    @SuppressWarnings("rawtypes")
    private static final AtomicReferenceFieldUpdater<SendSubscriber, Subscription> UPSTREAM =
            AtomicReferenceFieldUpdater.newUpdater(SendSubscriber.class, Subscription.class, "upstream");

    private final MonoSink<Void> result;
    private final Context context;
    private final Encoder<? super T> encoder;
    private final ValueSink send;
    private volatile @Nullable Subscription upstream;

    /** Belongs to the publisher's serial signals. */
    private boolean done;

    /** See {@link Relay#runningRequest}. */
    private long runningRequest;

    private SendSubscriber(
            Function<ValueSource, ValueSink> newSend, Encoder<? super T> encoder, MonoSink<Void> result) {
        this.result = result;
        Source source = new Source();
        this.context = Context.of(result.contextView()).put(Relay.class, source);
        this.encoder = encoder;
        this.send = newSend.apply(source);
    }

    /** Sends the values on the stream, once for each subscriber. */
    public static <T> Mono<Void> send(SendStream stream, Publisher<? extends T> values, Encoder<? super T> encoder) {
        return send(stream::newSend, values, encoder);
    }

    static <T> Mono<Void> send(
            Function<ValueSource, ValueSink> newSend, Publisher<? extends T> values, Encoder<? super T> encoder) {
        return FatalErrors.guard(Mono.create(result -> new SendSubscriber<T>(newSend, encoder, result).start(values)));
    }

    /** On a stream that takes no more, the publisher is still subscribed and cancelled, so that it can clean up. */
    private void start(Publisher<? extends T> values) {
        if (!send.open()) {
            cancelUpstream();
        }
        result.onCancel(() -> {
            send.cancel();
            cancelUpstream();
        });
        try {
            Flux.from(values).subscribe(this);
        } catch (Throwable t) {
            cancelUpstream();
            send.fail(t);
        }
        send.onSubscribed();
    }

    private void cancelUpstream() {
        Operators.terminate(UPSTREAM, this);
    }

    @Override
    public Context currentContext() {
        return context;
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        if (Operators.setOnce(UPSTREAM, this, subscription)) {
            send.requestFirst();
        }
    }

    @Override
    public void onNext(T value) {
        Objects.requireNonNull(value, "value");
        runningRequest = 0;
        Throwable failure = null;
        try {
            if (!done && send.offer(value, encoder)) {
                return;
            }
        } catch (Throwable t) {
            failure = t;
        }
        done = true;
        cancelUpstream();
        Operators.onDiscard(value, context);
        if (failure != null) {
            send.fail(failure);
        }
    }

    @Override
    public void onError(Throwable failure) {
        Objects.requireNonNull(failure, "failure");
        if (!finish()) {
            Operators.onErrorDropped(failure, context);
            return;
        }
        send.fail(failure);
    }

    @Override
    public void onComplete() {
        if (finish()) {
            send.complete();
        }
    }

    /** A publisher that has ended is not cancelled. Returns whether this is its first end. */
    private boolean finish() {
        upstream = Operators.cancelledSubscription();
        boolean first = !done;
        done = true;
        return first;
    }

    private final class Source implements ValueSource, Relay {
        @Override
        public long runningRequest() {
            return runningRequest;
        }

        @Override
        public long withheld() {
            return Long.MAX_VALUE;
        }

        @Override
        public void request(long count) {
            runningRequest = count;
            try {
                Objects.requireNonNull(upstream).request(count);
            } catch (Throwable t) {
                send.fail(t);
            }
            runningRequest = 0;
        }

        @Override
        public void onEnd(@Nullable Throwable failure) {
            if (failure == null) {
                result.success();
                return;
            }
            try {
                Tasks.awaitRoomAfter(failure);
                cancelUpstream();
            } catch (Throwable t) {
                Operators.onErrorDropped(t, context);
            }
            result.error(failure);
        }
    }
}
