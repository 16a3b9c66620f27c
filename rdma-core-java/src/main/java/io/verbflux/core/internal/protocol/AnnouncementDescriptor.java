package io.verbflux.core.internal.protocol;

import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/**
 * A long message that waits at its sender. A stream's are numbered from 0 in the order of their announcements, and the
 * numbers wrap.
 *
 * <pre>
 *   0 | length                                               |
 *   4 | rkey                                                 |
 *   8 | address (8 bytes), or 0 if it can only be fetched    |
 * </pre>
 */
public final class AnnouncementDescriptor {
    public static final int BYTES = 16;

    /** How many of a stream's may be announced and not yet released. A power of two. */
    public static final int MAX_UNRELEASED = 32;

    private AnnouncementDescriptor() {}

    public static void put(MutableDirectBuffer frame, int offset, int length, int rkey, long address) {
        frame.putInt(offset, length);
        frame.putInt(offset + 4, rkey);
        frame.putLong(offset + 8, address);
    }

    public static int length(DirectBuffer frame, int offset) {
        return frame.getInt(offset);
    }

    public static int rkey(DirectBuffer frame, int offset) {
        return frame.getInt(offset + 4);
    }

    public static long address(DirectBuffer frame, int offset) {
        return frame.getLong(offset + 8);
    }
}
