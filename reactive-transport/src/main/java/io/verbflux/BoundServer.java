package io.verbflux;

import io.verbflux.core.Decoder;
import java.net.InetSocketAddress;
import java.time.Duration;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * A server that is listening, until it is disposed or its runtime is closed. Any thread may call, also after that.
 * Every {@code Mono} and {@code Flux} signals on a loop, which must not be blocked. {@code isDisposed()} is true from
 * the start of its end. Only verbflux implements it.
 */
public interface BoundServer extends Disposable {
    /** The port that it listens on. */
    int port();

    /** The address that it listens on. */
    InetSocketAddress address();

    /**
     * The messages that all peers send to an inbox, merged fairly and each peer's in order. Signals are serial, on one
     * loop at a time. It has one subscriber at a time, and cancelling only detaches, as in
     * {@link RdmaConnection#receive}.
     *
     * <p>A peer's failure, or a message that the decoder rejects, ends that peer's connection and not the inbox. It
     * completes after the last message once the server is disposed. An unknown inbox is an
     * {@link IllegalArgumentException}.
     */
    <T> Flux<Envelope<T>> receive(String inbox, Decoder<T> decoder);

    /**
     * Takes no new connections from this call on, and leaves the others open. Like {@link #onDispose()}, the result only
     * watches: it completes when the port is free.
     */
    Mono<Void> stopAccepting();

    /** As {@link #disposeGracefully(Duration)}, with a grace of 5 s. */
    Mono<Void> disposeGracefully();

    /**
     * Stops accepting and {@linkplain RdmaConnection#disposeGracefully(Duration) ends each connection gracefully}. A
     * handler that is still at work has the grace too, unless it only waits for {@link RdmaConnection#onDispose()}. It
     * also waits for handlers and inboxes that are taking the messages of connections that have ended. After the last,
     * it fails with {@link io.verbflux.core.ConnectionLostException} if any of them did. Cancelling it disposes.
     *
     * @throws IllegalArgumentException if the grace is negative
     */
    Mono<Void> disposeGracefully(Duration grace);

    /** Stops accepting and disposes each connection, without waiting. */
    @Override
    void dispose();

    /** Completes once the port is free and every connection is gone, however the end came. It never fails. */
    Mono<Void> onDispose();
}
