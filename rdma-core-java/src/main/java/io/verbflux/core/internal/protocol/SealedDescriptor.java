package io.verbflux.core.internal.protocol;

/**
 * A SEND of a secure connection, once its handshake is over. A group of up to four SENDs holds whole TLS records, and
 * those hold as many frames as the group has SENDs. So each SEND is still covered by the credit of one frame.
 *
 * <pre>
 *  A SEND                                     A frame inside the records
 *   0 | connectionId                     |     0 | its length, in place of the connectionId (8 bytes) |
 *   8 | type: SEALED or SEALED_PART      |     8 | the rest, as in {@link FrameDescriptor} ...        |
 *   9 | the next bytes of the records ...
 * </pre>
 */
public final class SealedDescriptor {
    public static final int HEADER_BYTES = FrameDescriptor.TYPE_OFFSET + 1;

    /** The last SEND of its group, or the only one. */
    public static final int TYPE_SEALED = 8;

    /** More SENDs of its group follow. */
    public static final int TYPE_SEALED_PART = 9;

    public static final int MAX_GROUP_SENDS = 4;
    public static final int MAX_SEND_RECORD_BYTES = FrameDescriptor.BUFFER_BYTES - HEADER_BYTES;

    /** The longest frame. It holds a message of 4 KiB, and leaves room for a record's overhead and one key update. */
    public static final int FRAME_BYTES = FrameDescriptor.HEADER_BYTES + FrameDescriptor.LENGTH_PREFIX_BYTES + 4096;

    public static final int KEY_UPDATE_BYTES = 48;

    /** A whole group of these is one record, and each of its SENDs one packet at the largest MTU. */
    public static final int FRAGMENT_BYTES = FrameDescriptor.PACKET_PAYLOAD_BYTES - 32;

    private SealedDescriptor() {}
}
