package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a connection drives: a {@link Session}, or its counterpart for a raw peer. The default methods are those of a
 * protocol without frames and credits. Only the loop calls, unless a method says otherwise.
 */
public interface Protocol {
    /** The steps that one connection gets before the loop moves on. Each is a SEND or a request to a publisher. */
    int STEPS_PER_PUMP = 16;

    /** A request posts the frames that it fills. So a session's pump also ends with the step that reaches this many. */
    int FRAMES_PER_PUMP = 12;

    /** Any thread may call. */
    SendStream sendStream(int stream);

    /** The messages of stream 0. Any thread may call. */
    DirectDispatcher messages();

    /** Any thread may call. */
    CloseProtocol ending();

    /** On a client: asks to be admitted. */
    void hello(byte[] token);

    /** On a server: admits the client. Returns false if the connection is already ending. */
    boolean welcome(InboxTable inboxTable);

    /** Whether the client has said hello. */
    boolean isHelloDone();

    /** Delivers and sends a bounded share of what can be. If more could, it wakes the host. */
    void pump();

    /** Lets go of the memory for outgoing messages, if none was needed since the last call. Returns whether any is left. */
    boolean trimIfUnused();

    /** Whether any received message is still to be taken. */
    boolean holdsMessages();

    /** Fills in its counters. It changes nothing. */
    void sample(Sample sample);

    /**
     * Takes a frame of at least a header's length that landed in receive queue {@code queueIndex}. Pump afterwards.
     *
     * @throws ProtocolViolation if the peer is at fault
     */
    default void onFrame(UnsafeBuffer frame, int offset, int length, int queueIndex) {
        throw new ProtocolViolation("a frame on a connection that has none");
    }

    /**
     * Posts what waits in stream 0 or for calls, if that is little and can go now. It reports on no buffer since the last pump, and
     * a pump must follow. Returns whether it did.
     */
    default boolean sendShortAnswer() {
        return false;
    }

    /** Posts the frame that is being filled in a send buffer, if there is one. */
    default void postOpenFrame() {}

    /** Sends a control frame of the host's: one of a TLS handshake, or about grants. */
    default void sendControl(ControlFrame controlFrame, byte[] body) {
        throw new IllegalStateException("this protocol has no control frames");
    }

    /** Whether {@link #checkIdle} should be called in a few milliseconds. */
    default boolean isBorrowing() {
        return false;
    }

    /** Arranges to give back the credits that were not needed since the last call. Pump afterwards. */
    default void checkIdle() {}

    /** Returns for how many calls in a row the peer has left a message half sent, though it could go on. */
    default int checkMidMessage() {
        return 0;
    }

    /** Returns for how many calls in a row its unsent messages have stood still, while others waited for their memory. */
    default int checkHeldOutput() {
        return 0;
    }

    /** Whether those two checks will find nothing until the next pump. */
    default boolean isAtRest() {
        return true;
    }

    /** The streams that both ends have asked for, besides stream 0. Any thread may call. */
    default List<DuplexStream> transportStreams() {
        return List.of();
    }

    /** The streams for calls, or null if the protocol has none. */
    default @Nullable Carriers carriers() {
        return null;
    }

    /** The queue pair is gone, so that the buffers that were promised to the peer can be lent to others. */
    default void closeReceiveQueues() {}

    /** Stops counting what a finished session still holds against the budget. */
    default void leaveBudget() {}
}
