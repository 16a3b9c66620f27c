package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.util.function.Supplier;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a session needs from the connection, or the simulation, that drives it. The session's one thread is its loop.
 */
public interface Host extends SendHost {
    /** As {@link #claim}, for an encoder, which may skip bytes: it holds none that were meant for another peer. */
    default UnsafeBuffer claimWiped() {
        return claim();
    }

    /** A monotonic clock. With one that stands still, publishers never seem slow. */
    default long nanoTime() {
        return 0;
    }

    /** Hands what was posted to the device now, and not after the pump. */
    default void flush() {}

    /** Where this end's long messages can be pulled from, if they can. Any thread may use it. */
    default @Nullable ArenaPool sendArenas() {
        return null;
    }

    /** What pulls the peer's long messages, if they can be pulled. */
    default @Nullable Puller puller() {
        return null;
    }

    /** Whether a frame that is only a header must be posted before any other, as it has bytes of its own to add. */
    default boolean needsShortFrame() {
        return false;
    }

    /**
     * Returns whether it wants fragments in groups. If so, the frames up to {@link #endGroup} are posted together, and
     * nothing else may run meanwhile.
     */
    default boolean beginGroup() {
        return false;
    }

    default void endGroup() {}

    /** Lets go of memory that it keeps only for speed. */
    default void trimMemory() {}

    /** The peer has sent the next bytes of a TLS handshake. */
    default void onTls(byte[] bytes) {
        throw new ProtocolViolation("a TLS handshake on a plain connection");
    }

    /** The peer is about to revoke the grants with those ids. */
    default void onRevoke(byte[] grantIds) {
        throw new ProtocolViolation("a REVOKE on a connection without grants");
    }

    /** The peer uses the grants with those ids no more. */
    default void onRevoked(byte[] grantIds) {
        throw new ProtocolViolation("a REVOKED on a connection without grants");
    }

    /** On a server: the client asks to be admitted. */
    void onHello(byte[] token);

    /** On a client: it was admitted. */
    void onWelcome(InboxTable inboxTable);

    /** The peer has said CLOSE, perhaps with the text of a failure or a refusal. */
    void onPeerClose(@Nullable String failure);

    /**
     * Whether a server's handler is at work, and may yet send or subscribe. Any thread may call. A change calls for a
     * pump.
     */
    default boolean isHandlerWorking() {
        return false;
    }

    /** Whether one-sided operations are in progress. If so, the end of the last will call for a pump. */
    default boolean hasTransfers() {
        return false;
    }

    default boolean transferWaitsForMemory() {
        return false;
    }

    /** Grows while one-sided operations advance. */
    default long transferProgress() {
        return 0;
    }

    /** Fails the one-sided operations that start from now on. */
    default void refuseTransfers(Supplier<RuntimeException> reason) {}

    /** An inbox's decoder threw on one of this peer's messages. */
    void onUndecodable(Throwable cause);

    /** What subscribers are told a message came from. */
    Object origin();

    /** The peer, for messages to people. */
    String peerName();
}
