package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.counters.Stall;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** How the messages in a stream's outbound buffer become SENDs. Only the loop calls. */
interface Framing {
    /**
     * Posts one SEND if there is something to send, and credit and room for it. Returns whether it did.
     *
     * @param moreComes whether a message is about to be appended, which counts as a backlog
     */
    boolean tryPost(OutboundBuffer outbound, boolean moreComes);

    /** Whether a frame of short messages could be posted now. */
    boolean hasCredit();

    /** A send buffer to encode in, if it could be posted now. {@link #postClaimed} must follow. */
    default @Nullable UnsafeBuffer tryClaim(OutboundBuffer outbound, boolean isOwnTurn) {
        return null;
    }

    /** Posts the claimed buffer, or gives it up if it is empty or the connection has ended. Returns whether it posted. */
    default boolean postClaimed(int payloadBytes, int messages, boolean backlog) {
        throw new IllegalStateException("no send buffer is claimed");
    }

    /** The position in the host's send queue of the last SEND. */
    long lastPosted();

    /** The position of the first long message that the peer may still need, or {@link Long#MAX_VALUE}. */
    default long firstUnreleased() {
        return Long.MAX_VALUE;
    }

    /** Forgets the long messages that the peer has not released. */
    default void abandon() {}

    /** What the peer's window had room for after the last frame. Any thread may call. */
    default long coveredBytes() {
        return 0;
    }

    /** Counts values that a publisher has emitted when asked, and returns whether the pump has had its time. */
    default boolean countValues(int values) {
        return false;
    }

    long sentMessages();

    /** The bytes of the messages that are posted, or if they are long released. Any thread may call. */
    long sentBytes();

    /** Grows while messages, or parts of them, reach the peer. */
    default long progress() {
        return sentMessages();
    }

    /** Who is to blame if messages wait, or null if nobody is. */
    @Nullable
    Stall stall(OutboundBuffer outbound);
}
