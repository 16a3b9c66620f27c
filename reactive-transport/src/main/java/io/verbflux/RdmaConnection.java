package io.verbflux;

import io.verbflux.core.Access;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Decoder;
import io.verbflux.core.Device;
import io.verbflux.core.Encoder;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.Negotiated;
import io.verbflux.core.RemoteAccessException;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.TransferBatch;
import io.verbflux.internal.StripedRead;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * A stream of messages in each direction, in order and at most once, and a client's {@linkplain RdmaCaller calls}.
 * It lives until either end disposes it, the peer is
 * lost or its runtime is closed. Any thread may call, also after that. Every {@code Mono} and {@code Flux} does nothing
 * until subscribed, and signals on the connection's loop, which must not be blocked. A mistake that can be seen at once
 * is signalled on the subscribing thread. Only verbflux implements it.
 */
public interface RdmaConnection extends RdmaCaller, Disposable {
    /**
     * Sends each value as one message. The publisher is asked for a few values at a time while there is room, so
     * this waits as long as the peer's subscriber does. After the first value, a synchronous one runs on the loop: move a
     * blocking one away with {@code subscribeOn}. Several sends may run at once.
     *
     * <p>It completes when the peer holds the last message. It fails alone, leaving the connection usable, with
     * the publisher's or the encoder's error, or with {@link ResourceLimitException} for a message over the limit, or
     * if far too much is unsent, as after many cancelled sends to a stalled peer. It fails with {@link
     * ConnectionLostException} if the connection ends first, and with {@link IllegalStateException} after {@link
     * #completeSending()}. Values that are never encoded go to the discard hook.
     */
    <T> Mono<Void> send(Publisher<? extends T> values, Encoder<? super T> encoder);

    /**
     * As {@link #send}, to one of the server's inboxes. An unknown one is an {@link IllegalArgumentException} that lists
     * them.
     */
    <T> Mono<Void> sendTo(String inbox, Publisher<? extends T> values, Encoder<? super T> encoder);

    /**
     * Encodes and takes one message, or returns false at once: while 64 KiB wait for the peer, and for good once the
     * connection is closing or {@linkplain #isDisposed() has ended}. A thread that streams short messages may get 256 KiB
     * ahead while the peer has room for them. A long message is also refused while the runtime's unsent ones endanger
     * the heap. It allocates nothing in the steady state.
     *
     * @throws ResourceLimitException if the message is over the limit
     * @throws IllegalStateException after {@link #completeSending()}
     */
    <T> boolean trySend(T value, Encoder<? super T> encoder);

    /**
     * The peer's messages, decoded on demand. It has one subscriber at a time; a second gets an
     * {@link IllegalStateException}. Cancelling only detaches: what was not passed to {@code onNext} waits for the next.
     *
     * <p>It completes after the last message, and only if the peer has finished sending. Any other end, also a graceful
     * one that cut a send short, is a {@link ConnectionLostException}, after the messages that did arrive. A decoder that throws fails the subscription
     * and drops that message. On a raw connection, the peer's disconnect completes it.
     */
    <T> Flux<T> receive(Decoder<T> decoder);

    /**
     * Ends the outgoing stream, and leaves the incoming one open. It ends calls too. It first waits for the sends and calls
     * that are running, however
     * long they take; if one of them fails, so does the peer's {@code receive}. It completes when the peer's device holds
     * the end, and fails with {@link ConnectionLostException} if the connection ends first. A raw connection has no such
     * end, and fails with {@link IllegalStateException}.
     */
    Mono<Void> completeSending();

    /** As {@link #disposeGracefully(Duration)}, with a grace of 5 s. */
    Mono<Void> disposeGracefully();

    /**
     * Asks the peer to finish sending, waits for the work in progress at both ends, and disconnects.
     *
     * <p>Sends and calls that are running have the grace to finish. One that is then cut fails, and so does the other end's {@code
     * receive}, but this still completes. Messages that were taken from publishers, transfers, and the messages for a
     * subscriber to {@link #receive} then drain for as long as they make progress. Without a subscriber, input is dropped.
     * A raw connection has no grace, and waits only for the messages that were taken.
     *
     * <p>It fails with {@link ConnectionLostException} if the connection is lost with work in progress, or after {@code
     * peerTimeout} without progress. Cancelling it disposes.
     *
     * @throws IllegalArgumentException if the grace is negative
     */
    Mono<Void> disposeGracefully(Duration grace);

    /**
     * Disconnects without waiting, and discards unread input. Call this or {@link #disposeGracefully()} also after the
     * peer has ended the connection, unless all its messages were taken: they count against the runtime's budget.
     */
    @Override
    void dispose();

    /** Whether the connection has ended, by either end's doing. Messages that arrived may still be there to take. */
    @Override
    boolean isDisposed();

    /** Completes once the connection has ended and its resources are free, however the end came. It never fails. */
    Mono<Void> onDispose();

    /**
     * Lets the peer use a region or a slice of one, until the grant, this connection or the region ends. The peer's
     * device then works on it with no thread of this end involved. A grant that comes after its subscriber has
     * cancelled is revoked.
     *
     * <p>It fails alone: with {@link IllegalArgumentException} for no rights, no bytes, a right to change a read-only
     * buffer or a region of another runtime, with {@link IllegalStateException} for a closed region, with {@link
     * ResourceLimitException} if the range cannot be pinned, and with {@link
     * io.verbflux.core.UnsupportedFeatureException} for {@code ATOMIC} on a device without atomics, or for a grant that needs
     * {@link RdmaServer#allowUnscopedGrants()} or {@link io.verbflux.core.Tls#allowPlaintextGrants()}. On a connection
     * that has ended, it fails with {@link ConnectionLostException}.
     */
    Mono<Grant> grant(MemoryRegion region, Access... access);

    /**
     * Reads a range of up to 2 GiB, once it is requested, and decodes it as one value. The range may be larger than the
     * pinned budget. It is not a snapshot: its owner may change it meanwhile.
     *
     * <p>READs take turns with one another. A WRITE or an atomic is posted after all that was subscribed to before it, and
     * before all that comes after. READs and atomics beyond the negotiated depth wait, and hold up no message.
     *
     * <p>What this end can check fails that call alone: bounds, rights and alignment with {@link
     * IllegalArgumentException}, and depth 0 or a closed region with {@link IllegalStateException}. What the peer refuses
     * is a {@link RemoteAccessException}, and ends the connection, unless the grant was revoked gracefully. Operations that
     * an end cuts short fail with {@link ConnectionLostException}.
     */
    <T> Mono<T> read(RemoteRegion source, Decoder<T> decoder);

    /**
     * As {@link #read}, for a range of any size, in order and in chunks of which the last may be shorter. Only chunks that
     * were requested are read, and other operations take turns with them.
     */
    <T> Flux<T> readChunks(RemoteRegion source, int chunkBytes, Decoder<T> decoder);

    /**
     * Reads the range into the start of {@code target}, which must be at least as large, without a copy. It fails as
     * {@link #read} does. Cancelling does not stop what is posted: wait for {@link MemoryRegion#whenIdle()} before
     * reusing the memory.
     */
    Mono<Void> readInto(RemoteRegion source, MemoryRegion target);

    /**
     * As {@link #readInto(RemoteRegion, MemoryRegion)}, for scattered blocks: the one at {@code offsets[i]} lands at
     * {@code i * blockBytes}. It allocates nothing for a block, so leave the array unchanged until the end.
     */
    Mono<Void> readInto(RemoteRegion source, long[] offsets, int blockBytes, MemoryRegion target);

    /**
     * As {@link #readInto(RemoteRegion, MemoryRegion)}, for the ranges that the batch has at the subscription. All of
     * them are checked before a byte moves.
     */
    Mono<Void> readInto(TransferBatch batch);

    /**
     * Reads one range over several connections at once, into the start of {@code target}. Give each connection with its
     * own grant of the same bytes. Each link carries as much as it is fast. When one fails with an {@link
     * io.verbflux.core.RdmaException}, the others read what it had left, and the read fails only with the last.
     * Otherwise it fails and is cancelled as {@link #readInto(RemoteRegion, MemoryRegion)} is.
     *
     * @throws IllegalArgumentException without a source, for sources of different sizes, or for a target too small
     */
    static Mono<Void> readStriped(Map<RdmaConnection, RemoteRegion> sources, MemoryRegion target) {
        return StripedRead.of(sources, target);
    }

    /**
     * Writes all of {@code source} to the start of {@code target}, which must be at least as large, without a copy. It
     * completes once the bytes are placed, and a message sent after that is seen after them. It fails and is cancelled as
     * {@link #readInto(RemoteRegion, MemoryRegion)} is, but needs no depth.
     */
    Mono<Void> write(MemoryRegion source, RemoteRegion target);

    /**
     * As {@link #write(MemoryRegion, RemoteRegion)}, for the ranges that the batch has at the subscription. All of them
     * are checked before a byte moves.
     */
    Mono<Void> write(TransferBatch batch);

    /**
     * Adds to the 64-bit word at {@code offset}, whose address must be a multiple of 8, and gives its old value. It is
     * atomic against the other atomics of the peer's device, but on most cards not against the peer's CPU. It fails as
     * {@link #read} does, and with {@link io.verbflux.core.UnsupportedFeatureException} on a device without atomics.
     */
    Mono<Long> fetchAndAdd(RemoteRegion target, long offset, long delta);

    /** As {@link #fetchAndAdd}, but stores {@code update} if the old value is {@code expected}. */
    Mono<Long> compareAndSwap(RemoteRegion target, long offset, long expected, long update);

    /** What the two ends agreed on. */
    Negotiated negotiated();

    /**
     * On a raw connection, a copy of what the peer gave the connection manager, and otherwise empty. It may be padded
     * with zeros, so its length says nothing.
     */
    byte[] peerPrivateData();

    /** The peer's certificate and then its issuers. It is empty without TLS, and for a client that has shown none. */
    List<X509Certificate> peerCertificates();

    /** The device that carries the connection. */
    Device device();

    /** This end's address. */
    InetSocketAddress localAddress();

    /** The peer's address. */
    InetSocketAddress remoteAddress();

    /** Unique in the runtime, and never reused. */
    long id();
}
