package io.verbflux;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.Decoder;
import io.verbflux.core.Encoder;
import io.verbflux.core.Feature;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.UnsupportedFeatureException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Sends datagrams to any number of peers, and receives theirs, on one queue pair. There is no flow control, and
 * datagrams may be lost or reordered. It lives until it is disposed, its device fails or its runtime is closed; after
 * that, a send or a join fails with an {@link io.verbflux.core.RdmaException}. Any thread may call. Every {@code Mono}
 * and {@code Flux} does nothing until subscribed, and signals on the endpoint's loop, which must not be blocked. Only
 * verbflux implements it.
 */
public interface DatagramEndpoint extends Disposable {
    /** The port that peers send to. */
    int port();

    /** The address that peers send to. */
    InetSocketAddress address();

    /** The queue pair number that peers see as {@link Datagram#sourceQpn()}. */
    int qpn();

    /** The longest datagram: the MTU of the device's port, from 256 to 4096. */
    int maxDatagramBytes();

    /** How many datagrams it has dropped for lack of demand. Those that the network or the device lost are unknown. */
    long dropped();

    /**
     * Sends each value as one datagram, to an endpoint or to a multicast group, whose port is ignored. It completes when
     * the device has sent the last, which does not mean that any arrived.
     *
     * <p>It first asks the peer for its queue pair, unless that was just done, and fails with a
     * {@link ConnectFailedException} if nobody answers. A value over {@link #maxDatagramBytes()} fails it with a
     * {@link ResourceLimitException}. Neither harms the endpoint.
     */
    <T> Mono<Void> send(InetSocketAddress target, Publisher<? extends T> values, Encoder<? super T> encoder);

    /**
     * Like {@link #send}, to the sender of a datagram that this endpoint, or another on its device, received. Any other
     * datagram is an {@link IllegalArgumentException}.
     */
    <T> Mono<Void> reply(Datagram<?> datagram, Publisher<? extends T> values, Encoder<? super T> encoder);

    /**
     * The datagrams from all peers and groups, on the endpoint's loop. Up to 64 wait for demand, and any more are
     * {@linkplain #dropped() dropped}. One that the decoder rejects is logged and skipped.
     *
     * <p>It has one subscriber at a time, and cancelling only detaches. It completes when the endpoint is disposed, and
     * fails if the device does. With a {@linkplain RdmaDatagram#sourceQpn source queue pair number}, it fails with an
     * {@link IllegalStateException}.
     */
    <T> Flux<Datagram<T>> receive(Decoder<T> decoder);

    /**
     * Also receives what is sent to a multicast group, from when this completes. Joining twice is the same as once. It
     * fails with an {@link UnsupportedFeatureException} on a device without {@link Feature#MULTICAST}, with an {@link
     * IllegalArgumentException} for an address that is no group, and with an {@link IllegalStateException} on an
     * endpoint that only sends.
     */
    Mono<Void> join(InetAddress group);

    /** Stops receiving from a group. For one that was not joined, it does nothing. */
    Mono<Void> leave(InetAddress group);

    /** Fails the sends, forgets the datagrams that wait, leaves all groups and frees the port, without waiting. */
    @Override
    void dispose();

    /** Completes once all that it held is free, however the end came. It never fails. */
    Mono<Void> onDispose();
}
