package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.protocol.AnnouncementDescriptor;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.util.Objects;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The long messages that a stream has announced and its peer has not released. The peer pulls each, or fetches it in
 * fragments, and may do so again if it has had to drop it. Only the loop calls.
 */
final class Announcements {
    private static final int MASK = AnnouncementDescriptor.MAX_UNRELEASED - 1;

    private final OutboundMemory memory;

    /** By number. */
    private final @Nullable Buffer[] buffers = new Buffer[AnnouncementDescriptor.MAX_UNRELEASED];

    private final long[] positions = new long[AnnouncementDescriptor.MAX_UNRELEASED];

    /** The numbers that were fetched, in order. */
    private final int[] fetches = new int[AnnouncementDescriptor.MAX_UNRELEASED];

    private int firstFetch;
    private int endOfFetches;

    /** A bit for each of those, by number. */
    private int fetched;

    private int announced;
    private int released;
    private int registered;
    private long releasedMessages;
    private boolean abandoned;

    Announcements(OutboundMemory memory) {
        this.memory = memory;
    }

    boolean isEmpty() {
        return announced == released;
    }

    boolean isFull() {
        return announced - released == AnnouncementDescriptor.MAX_UNRELEASED;
    }

    /** Whether a release will free room in an arena. */
    boolean holdsRegistered() {
        return registered != 0;
    }

    /** Describes the message at that offset of the frame, and keeps it. */
    void add(Buffer message, long position, UnsafeBuffer frame, int offset) {
        boolean pullable = message.isRegistered();
        AnnouncementDescriptor.put(
                frame,
                offset,
                message.end,
                pullable ? message.key() : 0,
                pullable ? message.memory.addressOffset() : 0);
        registered += pullable ? 1 : 0;
        buffers[announced & MASK] = message;
        positions[announced++ & MASK] = position;
    }

    long firstPosition() {
        return isEmpty() ? Long.MAX_VALUE : positions[released & MASK];
    }

    /** Takes a disposition, whose payload is at that offset. Returns the bytes that it releases. */
    long onDisposition(int releasedCount, UnsafeBuffer frame, int offset, int length) {
        if (abandoned) {
            return 0;
        }
        if (Integer.compareUnsigned(releasedCount - released, announced - released) > 0
                || length % Integer.BYTES != 0) {
            throw new ProtocolViolation("a disposition of " + length + " bytes that releases "
                    + (releasedCount - released) + " of " + (announced - released) + " long messages");
        }
        long releasedBytes = 0;
        while (released != releasedCount) {
            if (isFetched(released)) {
                throw new ProtocolViolation("a release of a message that it is still fetching");
            }
            Buffer message = removeFirst();
            releasedMessages++;
            releasedBytes += message.end;
            memory.give(message);
        }
        for (int at = offset; at < offset + length; at += Integer.BYTES) {
            fetch(frame.getInt(at));
        }
        return releasedBytes;
    }

    private void fetch(int number) {
        if (Integer.compareUnsigned(number - released, announced - released) >= 0 || isFetched(number)) {
            throw new ProtocolViolation("a fetch of a message that is not announced, or is already on its way");
        }
        fetched |= 1 << (number & MASK);
        fetches[endOfFetches++ & MASK] = number;
        bufferOf(number).start = 0;
    }

    private boolean isFetched(int number) {
        return (fetched & 1 << (number & MASK)) != 0;
    }

    private Buffer bufferOf(int number) {
        return Objects.requireNonNull(buffers[number & MASK]);
    }

    private Buffer removeFirst() {
        Buffer message = bufferOf(released);
        buffers[released++ & MASK] = null;
        registered -= message.isRegistered() ? 1 : 0;
        return message;
    }

    boolean hasFragments() {
        return fetched != 0;
    }

    /** The number of the message that the next fragment belongs to. */
    int fetchedNumber() {
        return fetches[firstFetch & MASK];
    }

    /** Copies the next fragment behind the frame's header, and returns its length. */
    int copyFragment(UnsafeBuffer frame, int maxBytes) {
        int number = fetchedNumber();
        Buffer message = bufferOf(number);
        int length = Math.min(maxBytes, message.end - message.start);
        frame.putBytes(HEADER_BYTES, message.memory, message.start, length);
        message.start += length;
        if (message.start == message.end) {
            fetched &= ~(1 << (number & MASK));
            firstFetch++;
        }
        return length;
    }

    long releasedMessages() {
        return releasedMessages;
    }

    /** Forgets them all, and ignores what the peer has yet to say about them. */
    void abandon() {
        abandoned = true;
        fetched = 0;
        while (!isEmpty()) {
            memory.abandon(removeFirst());
        }
    }
}
