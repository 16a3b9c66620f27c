package io.verbflux.core.internal.protocol;

/**
 * A frame: the content of one SEND. Little-endian, as both supported processors are.
 *
 * <pre>
 *   0 | connectionId: the receiver's number for the connection     |
 *   8 | type | flags | stream | grant stream                       |
 *  12 | credit limit, for the grant stream's receive queue         |
 *  16 | window limit, for the grant stream                         |
 *  20 | echo: the latest credit limit seen, for the stream's queue |
 *  24 | argument                                                   |
 *  28 | payload ...
 * </pre>
 *
 * Limits count frames from the start of the connection, and wrap.
 */
public final class FrameDescriptor {
    public static final int CONNECTION_ID_OFFSET = 0;
    public static final int TYPE_OFFSET = 8;
    public static final int FLAGS_OFFSET = 9;
    public static final int STREAM_OFFSET = 10;
    public static final int GRANT_STREAM_OFFSET = 11;
    public static final int CREDIT_LIMIT_OFFSET = 12;
    public static final int WINDOW_LIMIT_OFFSET = 16;
    public static final int ECHO_OFFSET = 20;
    public static final int ARGUMENT_OFFSET = 24;
    public static final int HEADER_BYTES = 28;

    /** 4 KiB and headers, in whole cache lines. */
    public static final int BUFFER_BYTES = 4096 + 128;

    /** What short messages are packed into: with the header, one packet at the largest MTU. */
    public static final int PACKET_PAYLOAD_BYTES = 4096 - HEADER_BYTES;

    /** Whole messages, each after its length as an int32. Spends a receive credit and window. */
    public static final int TYPE_MESSAGES = 1;

    /** Part of a long message that the receiver has fetched, whose number is the argument. Spends a receive credit. */
    public static final int TYPE_FRAGMENT = 2;

    /** Part of a {@link ControlFrame}, whose code is the argument. Spends a receive credit. */
    public static final int TYPE_CONTROL = 3;

    /**
     * Limits alone. The argument's halves are receive credits (low) and window (high) given back. Spends a receive
     * credit.
     */
    public static final int TYPE_UPDATE = 4;

    /** Limits alone, of which the credit limit must be new. It lands in a reserved buffer and spends nothing. */
    public static final int TYPE_ACK = 5;

    /** The next long messages of a stream, each as an {@link AnnouncementDescriptor}. Spends a receive credit. */
    public static final int TYPE_ANNOUNCE = 6;

    /**
     * The receiver's word on the long messages of the grant stream. The argument counts those that the sender may
     * forget, and the payload has the numbers of those to send in fragments, as int32s. Spends a receive credit.
     */
    public static final int TYPE_DISPOSITION = 7;

    public static final int FLAG_WANTS_CREDITS = 1;
    public static final int FLAG_WANTS_WINDOW = 2;
    public static final int FLAG_RETURNS_CREDITS = 4;
    public static final int FLAG_RETURNS_WINDOW = 8;

    /** More parts of this control frame follow. */
    public static final int FLAG_CONTINUED = 16;

    public static final int LENGTH_PREFIX_BYTES = 4;

    /** Stream 0 is the connection's own. Those to inboxes follow it, and then a transport's. */
    public static final int MAX_INBOXES = 255;

    private FrameDescriptor() {}

    /** The four one-byte fields from {@link #TYPE_OFFSET}, as one int. */
    public static int tags(int type, int flags, int stream, int grantStream) {
        return type | flags << 8 | stream << 16 | grantStream << 24;
    }

    public static int typeOf(int tags) {
        return tags & 0xFF;
    }

    public static int flagsOf(int tags) {
        return tags >>> 8 & 0xFF;
    }

    public static int streamOf(int tags) {
        return tags >>> 16 & 0xFF;
    }

    public static int grantStreamOf(int tags) {
        return tags >>> 24;
    }
}
