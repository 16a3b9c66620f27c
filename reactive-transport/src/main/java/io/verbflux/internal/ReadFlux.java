package io.verbflux.internal;

import io.verbflux.core.Decoder;
import io.verbflux.core.internal.rma.BufferedRead;
import io.verbflux.core.internal.rma.Transfer;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/** The chunks of a remote range, read on demand and decoded where they land. */
final class ReadFlux<T> extends Flux<T> {
    private final Decoder<T> decoder;
    private final BiFunction<Consumer<DirectBuffer>, Transfer.Listener, BufferedRead> create;

    ReadFlux(Decoder<T> decoder, BiFunction<Consumer<DirectBuffer>, Transfer.Listener, BufferedRead> create) {
        this.decoder = Objects.requireNonNull(decoder, "decoder");
        this.create = create;
    }

    @Override
    public void subscribe(CoreSubscriber<? super T> subscriber) {
        Reader reader;
        try {
            reader = new Reader(subscriber);
        } catch (RuntimeException e) {
            Operators.error(subscriber, e);
            return;
        }
        subscriber.onSubscribe(reader);
        reader.subscribed = true;
        reader.read.start();
    }

    private final class Reader implements Subscription {
        private final CoreSubscriber<? super T> subscriber;
        private final BufferedRead read;

        /** No signal may overlap {@code onSubscribe}, so the transfer starts after it. */
        private volatile boolean subscribed;

        Reader(CoreSubscriber<? super T> subscriber) {
            this.subscriber = subscriber;
            this.read = create.apply(this::onChunk, this::onEnd);
        }

        @Override
        public void request(long count) {
            if (Operators.validate(count)) {
                read.want(count);
                if (subscribed) {
                    read.start();
                }
            }
        }

        @Override
        public void cancel() {
            read.cancel();
        }

        private void onChunk(DirectBuffer chunk) {
            subscriber.onNext(
                    Objects.requireNonNull(decoder.decode(chunk, 0, chunk.capacity()), "the decoder returned null"));
        }

        private void onEnd(@Nullable Throwable failure) {
            try {
                if (failure == null) {
                    subscriber.onComplete();
                } else {
                    subscriber.onError(failure);
                }
            } catch (Throwable t) {
                FatalErrors.report(t, subscriber);
            }
        }
    }
}
