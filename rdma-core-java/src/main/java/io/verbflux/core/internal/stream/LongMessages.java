package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.protocol.AnnouncementDescriptor;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.util.ArrayDeque;
import java.util.Objects;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The long messages that a peer has announced on one stream, in order. Each is pulled, or else fetched in fragments, once
 * it has memory. It is released when it is delivered, or is whole and fits the window. Until then the sender keeps it, so
 * this end can drop it and get it again. Only the loop calls.
 */
final class LongMessages {
    /** How much may arrive behind the message that the subscriber is waiting for. One more message always may. */
    private static final int READ_AHEAD_BYTES = 512 << 10;

    private final int stream;
    private final FrameWriter writer;
    private final InboundMemory memory;
    private final int maxMessageBytes;

    private @Nullable LongMessage first;
    private @Nullable LongMessage last;
    private @Nullable LongMessage firstUnreleased;
    private @Nullable LongMessage unused;

    /** Those to fetch, and then those whose fragments the peer has been asked for. */
    private final ArrayDeque<LongMessage> toFetch = new ArrayDeque<>(1);

    private final ArrayDeque<LongMessage> fetching = new ArrayDeque<>(1);

    private int announced;
    private int released;
    private int reported;
    private boolean waitsForMemory;
    private long fragments;
    private long releasedMessages;
    private long releasedBytes;

    LongMessages(int stream, FrameWriter writer, InboundMemory memory, int maxMessageBytes) {
        this.stream = stream;
        this.writer = writer;
        this.memory = memory;
        this.maxMessageBytes = maxMessageBytes;
    }

    void onAnnouncements(UnsafeBuffer frame, int offset, int length, long framesBefore) {
        int count = length / AnnouncementDescriptor.BYTES;
        if (count == 0
                || length % AnnouncementDescriptor.BYTES != 0
                || announced - reported + count > AnnouncementDescriptor.MAX_UNRELEASED) {
            throw new ProtocolViolation("announcements of " + length + " bytes, behind " + (announced - reported)
                    + " that are not released, of at most " + AnnouncementDescriptor.MAX_UNRELEASED);
        }
        for (int at = offset; at < offset + length; at += AnnouncementDescriptor.BYTES) {
            int messageBytes = AnnouncementDescriptor.length(frame, at);
            if (messageBytes <= 0 || messageBytes > maxMessageBytes) {
                throw new ProtocolViolation(
                        "an announcement of " + messageBytes + " bytes, with a limit of " + maxMessageBytes);
            }
            LongMessage message = add();
            message.length = messageBytes;
            message.rkey = AnnouncementDescriptor.rkey(frame, at);
            message.address = AnnouncementDescriptor.address(frame, at);
            message.framesBefore = framesBefore;
        }
    }

    private LongMessage add() {
        LongMessage message = unused != null ? unused : new LongMessage();
        unused = message.next;
        message.next = null;
        message.number = announced++;
        if (last == null) {
            first = message;
        } else {
            last.next = message;
        }
        last = message;
        firstUnreleased = firstUnreleased == null ? message : firstUnreleased;
        return message;
    }

    void onFragment(int number, UnsafeBuffer frame, int offset, int length) {
        LongMessage message = fetching.peek();
        Buffer buffer = message == null ? null : message.buffer;
        if (message == null || buffer == null || message.number != number) {
            throw new ProtocolViolation("a fragment of a message that was not fetched, or is not the next");
        }
        if (length == 0 || length > message.length - buffer.end) {
            throw new ProtocolViolation("a fragment of " + length + " bytes, which does not fit its message");
        }
        buffer.append(frame, offset, length);
        fragments++;
        if (message.isWhole()) {
            fetching.remove();
        }
    }

    @Nullable
    LongMessage first() {
        return first;
    }

    /** Begins the messages that can have memory, and parks those that have to wait for their subscriber. */
    void advance(boolean hasDemand) {
        waitsForMemory = false;
        if (!hasDemand) {
            park();
        }
        int ahead = 0;
        long aheadBytes = 0;
        boolean holdsArena = false;
        boolean allHeld = true;
        for (LongMessage message = firstUnreleased; message != null; message = message.next) {
            if (!message.hasBegun()) {
                boolean hasMemory;
                if (!hasDemand) {
                    hasMemory = allHeld && memory.tryHold(message);
                } else if (ahead == 0) {
                    hasMemory = memory.reserve(message);
                    waitsForMemory = !hasMemory;
                } else {
                    hasMemory = (ahead == 1 || aheadBytes + message.length <= READ_AHEAD_BYTES)
                            && memory.tryReserve(message);
                }
                if (!hasMemory || !begin(message, holdsArena)) {
                    break;
                }
            }
            ahead++;
            aheadBytes += message.length;
            holdsArena |= message.isRegistered();
            allHeld &= message.heldUnits != 0;
        }
        if (!waitsForMemory) {
            memory.stopWaiting();
        }
        releaseHeld();
    }

    /** A message waits for room in an arena only if one in front of it will make some. */
    private boolean begin(LongMessage message, boolean holdsArena) {
        if (memory.tryPull(message)) {
            return true;
        }
        if (holdsArena && message.address != 0) {
            memory.free(message);
            return false;
        }
        memory.takeHeapBuffer(message);
        toFetch.add(message);
        return true;
    }

    /** Moves the whole messages out of the arenas, and into the window as far as they fit. */
    private void park() {
        boolean allHeld = true;
        for (LongMessage message = firstUnreleased; message != null; message = message.next) {
            memory.moveToHeap(message);
            allHeld = allHeld && message.isWhole() && memory.tryHold(message);
        }
    }

    private void releaseHeld() {
        for (LongMessage message;
                (message = firstUnreleased) != null && message.isWhole() && message.heldUnits != 0; ) {
            memory.moveToHeap(message);
            release(message);
        }
    }

    /** Lets the sender forget the message, if it has not. All in front of it must be released. */
    void release(LongMessage message) {
        if (message == firstUnreleased) {
            firstUnreleased = message.next;
            released++;
            releasedMessages++;
            releasedBytes += message.length;
        }
    }

    /** Frees the first message, which must be released. */
    void removeFirst() {
        LongMessage message = Objects.requireNonNull(first);
        memory.free(message);
        first = message.next;
        last = first == null ? null : last;
        message.next = unused;
        unused = message;
    }

    /** Releases and frees all messages, as far as none is still arriving. */
    void discard() {
        waitsForMemory = false;
        memory.stopWaiting();
        while (first != null && !first.isArriving()) {
            release(first);
            removeFirst();
        }
    }

    /** Gives up what others need of the memory of whole messages, as they have waited for a while. */
    void yieldMemory() {
        for (LongMessage message = firstUnreleased; message != null; message = message.next) {
            if (message.isWhole() && memory.isWanted(message)) {
                memory.free(message);
            }
            memory.moveToHeap(message);
        }
    }

    /**
     * Nothing more will arrive. Drops the first message that cannot be kept, and all behind it. Returns how many frames
     * were parked before that one, or {@link Long#MAX_VALUE}.
     */
    long truncate() {
        waitsForMemory = false;
        memory.stopWaiting();
        toFetch.clear();
        fetching.clear();
        park();
        releaseHeld();
        reported = released;
        LongMessage cut = firstUnreleased;
        if (cut == null) {
            return Long.MAX_VALUE;
        }
        for (LongMessage message = cut; message != null; message = message.next) {
            memory.free(message);
        }
        last = null;
        for (LongMessage message = first; message != null && message != cut; message = message.next) {
            last = message;
        }
        if (last == null) {
            first = null;
        } else {
            last.next = null;
        }
        firstUnreleased = null;
        return cut.framesBefore;
    }

    /** Tells the sender what it has not heard yet, if there is credit. Returns whether it posted. */
    boolean sendDisposition() {
        if ((released == reported && toFetch.isEmpty()) || !writer.canPost(writer.credits.streamCredits(0))) {
            return false;
        }
        UnsafeBuffer frame = writer.host.claim();
        int length = HEADER_BYTES;
        for (LongMessage message; (message = toFetch.poll()) != null; length += Integer.BYTES) {
            frame.putInt(length, message.number);
            fetching.add(message);
        }
        reported = released;
        writer.credits.stampDisposition(frame, stream, released);
        writer.host.post(0, length);
        return true;
    }

    boolean waitsForMemory() {
        return waitsForMemory;
    }

    boolean hasUnreleased() {
        return firstUnreleased != null;
    }

    boolean awaitsFragments() {
        return !fetching.isEmpty() || !toFetch.isEmpty();
    }

    boolean isAnyArriving() {
        for (LongMessage message = firstUnreleased; message != null; message = message.next) {
            if (message.isArriving()) {
                return true;
            }
        }
        return false;
    }

    long releasedMessages() {
        return releasedMessages;
    }

    long releasedBytes() {
        return releasedBytes;
    }

    /** Grows with each fragment and each release. */
    long progress() {
        return fragments + releasedMessages;
    }
}
