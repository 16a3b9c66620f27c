package io.verbflux.internal;

import io.verbflux.core.Decoder;
import io.verbflux.core.internal.stream.MessageSource;
import java.util.function.Function;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/** The messages of a connection or an inbox. */
public final class ReceiveFlux<T> extends Flux<T> {
    private final MessageSource source;
    private final Function<CoreSubscriber<? super T>, ReceiveSubscription<T>> subscriptions;

    ReceiveFlux(MessageSource source, Function<CoreSubscriber<? super T>, ReceiveSubscription<T>> subscriptions) {
        this.source = source;
        this.subscriptions = subscriptions;
    }

    /** The source's messages, decoded. */
    public static <T> Flux<T> values(MessageSource source, Decoder<T> decoder) {
        return new ReceiveFlux<>(source, subscriber -> new ReceiveSubscription.Values<>(source, subscriber, decoder));
    }

    @Override
    public void subscribe(CoreSubscriber<? super T> subscriber) {
        ReceiveSubscription<T> subscription = subscriptions.apply(subscriber);
        if (source.attach(subscription)) {
            subscription.start();
        } else {
            Operators.error(
                    subscriber,
                    new IllegalStateException(
                            "receive has one subscriber at a time. Cancel the other first, or share one with publish()."));
        }
    }
}
