package io.verbflux.core.internal.protocol;

/**
 * One message on a carrier of multiplexed streams. A client's streams have the odd ids, and a server's the even ones from
 * 2, in the order of their opening.
 *
 * <pre>
 *   0 | flags | stream id (7 bytes), or 0 for the connection   |
 *   8 | count (8 bytes), only with REQUEST                     |
 *     | a message, or the reason of a FAILED or a RESET ...    |
 * </pre>
 */
public final class RecordDescriptor {
    public static final int HEADER_BYTES = 8;
    public static final int COUNT_BYTES = 8;
    public static final int MAX_REASON_BYTES = 1024;

    /** How many streams an end may open before it is given more. */
    public static final int INITIAL_STREAM_LIMIT = 64;

    /** Opens the stream, whose first message needs no demand. It counts against the stream limit. */
    public static final int OPEN = 1;

    /** Asks for that many more messages. For the connection, the count is the new limit on streams ever opened. */
    public static final int REQUEST = 2;

    public static final int MESSAGE = 4;

    /** The sender has no more messages. */
    public static final int END = 8;

    /** The same, as it has failed. */
    public static final int FAILED = 16;

    /** Ends both directions at once, and may overtake messages. */
    public static final int RESET = 32;

    /**
     * For the connection, once on each carrier, as a stream moves to the carrier for large messages. That carrier waits
     * at its nth until the other has reached its nth.
     */
    public static final int BARRIER = 64;

    /** The count is how many of the stream's messages have come on that carrier. With all there, it may move back. */
    public static final int ARRIVED = BARRIER | REQUEST;

    /** Several messages, each after its length in 4 bytes. */
    public static final int RUN = BARRIER | MESSAGE;

    /** The sender wants no more messages. The other direction goes on. */
    public static final int CANCEL = 128;

    /** The count is how many messages the sender expects to ask for in all. It is no demand. */
    public static final int FORECAST = CANCEL | REQUEST;

    private RecordDescriptor() {}

    public static long header(long streamId, int flags) {
        return streamId << Byte.SIZE | flags;
    }

    public static int flagsOf(long header) {
        return (int) header & 0xFF;
    }

    public static long streamIdOf(long header) {
        return header >>> Byte.SIZE;
    }

    public static int headerBytes(int flags) {
        return HEADER_BYTES + ((flags & REQUEST) == 0 ? 0 : COUNT_BYTES);
    }
}
