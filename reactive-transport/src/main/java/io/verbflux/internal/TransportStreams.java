package io.verbflux.internal;

import io.verbflux.core.internal.connection.Options;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * How a transport asks for streams of its own on a user's builder, which has no setter for them: in the context of its
 * subscription to {@code connect()} or {@code bind()}.
 */
public final class TransportStreams {
    private TransportStreams() {}

    /** A context that asks for that many streams in each direction, besides stream 0. */
    public static ContextView askFor(int count) {
        return Context.of(TransportStreams.class, count);
    }

    static Options applyTo(Options options, ContextView context) {
        return options.withTransportStreams(
                context.<Integer>getOrEmpty(TransportStreams.class).orElse(0));
    }
}
