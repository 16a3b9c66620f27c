package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferList;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Where an outbound buffer takes the messages of threads other than the loop, and all long ones. No encoder runs under its
 * lock, so a slow one holds up nobody: a message is encoded first, and appended afterwards. The first thread to fill a frame
 * that way gets a {@link ThreadRing}, whose messages come behind all others. Any thread may call.
 */
final class ConcurrentOutboundBuffer {
    private final SendHost host;
    private final OpenFrame loopsFrame;
    private final OutboundMemory memory;
    private final long ownerId;
    private final int payloadBytes;
    private final int maxMessageBytes;
    private final BufferList buffers = new BufferList();

    /** How many other messages were begun, and under the lock how many of them have been added or given up. */
    private final AtomicInteger begun = new AtomicInteger();

    private int finished;
    private volatile boolean sealed;

    /** Whether it refuses even the messages that are being encoded. */
    private boolean refuses;

    /** Whether the loop knows that there is something to take. Until then it may fill its own frame. */
    private volatile boolean hasBuffers;

    /** Whether there is a buffer that takes no more. */
    private volatile boolean hasFull;

    ConcurrentOutboundBuffer(
            SendHost host, OpenFrame loopsFrame, OutboundMemory memory, int payloadBytes, int maxMessageBytes) {
        this.host = host;
        this.loopsFrame = loopsFrame;
        this.memory = memory;
        this.ownerId = memory.account().id();
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
    }

    boolean isSealed() {
        return sealed;
    }

    boolean hasBuffers() {
        return hasBuffers;
    }

    /** Takes no more messages, but for those that are being encoded, unless in a ring that was trimmed meanwhile. */
    synchronized void seal() {
        sealed = true;
        loopsFrame.setWriter(null);
        ThreadRing ring = memory.ring();
        if (ring != null) {
            ring.revoke();
        }
    }

    /** Tells the loop of a message that was committed in that ring, and returns false if it has come too late. */
    boolean report(ThreadRing ring) {
        boolean taken;
        synchronized (this) {
            taken = !refuses || ring.waitingMessages() == 0;
            if (!refuses && ring != memory.ring()) {
                takeCommitted(memory.ring()); // first, as positions in it may have been given out
                takeCommitted(ring);
            }
            noteBuffers();
        }
        host.wake();
        return taken;
    }

    /** Returns the message's length, or {@link OutboundBuffer#SEALED}. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        begun.getAndIncrement();
        int length = OutboundBuffer.SEALED;
        try {
            length = sealed ? OutboundBuffer.SEALED : encodeAndAdd(value, encoder, maxLength);
            return length;
        } finally {
            if (length == OutboundBuffer.SEALED) {
                synchronized (this) {
                    finished++;
                }
                wakeIfSealed();
            }
        }
    }

    void wakeIfSealed() {
        if (sealed) {
            host.wake();
        }
    }

    private <T> int encodeAndAdd(T value, Encoder<? super T> encoder, int maxLength) {
        Scratch scratch = Scratch.ofThisThread();
        scratch.checkNotNested();
        int room = Math.min(maxLength, maxMessageBytes);
        if (room > payloadBytes - LENGTH_PREFIX_BYTES) {
            return appendLong(scratch, value, encoder, maxLength, room);
        }
        byte[] bytes = scratch.borrow(ownerId, room);
        return add(bytes, scratch.encode(value, encoder, maxLength, maxMessageBytes, bytes), null);
    }

    private <T> int appendLong(Scratch scratch, T value, Encoder<? super T> encoder, int maxLength, int room) {
        Buffer buffer = memory.takeLong(room);
        boolean taken = false;
        try {
            int length = scratch.encode(value, encoder, maxLength, maxMessageBytes, buffer);
            if (length <= payloadBytes - LENGTH_PREFIX_BYTES) {
                byte[] bytes = scratch.borrow(ownerId, length);
                buffer.memory.getBytes(0, bytes, 0, length);
                return add(bytes, length, null);
            }
            buffer.end = length;
            buffer = memory.keepLong(buffer);
            buffer.messages = 1;
            taken = add(ControlFrames.NO_BODY, length, buffer) != OutboundBuffer.SEALED;
            return taken ? length : OutboundBuffer.SEALED;
        } finally {
            if (!taken) {
                memory.give(buffer);
            }
        }
    }

    /** Adds the long message, or else a copy of the short one. */
    private int add(byte[] shortMessage, int length, @Nullable Buffer longMessage) {
        boolean isNews;
        synchronized (this) {
            if (refuses) {
                return OutboundBuffer.SEALED;
            }
            takeCommitted(memory.ring());
            Buffer last = buffers.last();
            if (longMessage != null) {
                buffers.add(longMessage);
            } else if (packs(length, last)) {
                Objects.requireNonNull(last).appendMessage(shortMessage, length);
            } else {
                if (last != null && !last.isLong && length <= ThreadRing.maxLength(payloadBytes)) {
                    offerRing();
                }
                addFrame().appendMessage(shortMessage, length);
            }
            finished++;
            isNews = noteBuffers();
        }
        if (isNews) {
            host.wake();
        }
        return length;
    }

    private boolean packs(int messageBytes, @Nullable Buffer last) {
        return last != null && !last.isLong && OpenFrame.packs(messageBytes, last.end, payloadBytes);
    }

    private Buffer addFrame() {
        Buffer frame = memory.takeFrame();
        buffers.add(frame);
        return frame;
    }

    private void offerRing() {
        if (memory.ring() == null && !sealed && !host.inLoop()) {
            memory.tryAddRing(() -> new ThreadRing(this, host, payloadBytes, maxMessageBytes));
        }
    }

    /** Moves the messages that the ring has now to the buffers. */
    private void takeCommitted(@Nullable ThreadRing ring) {
        if (ring == null) {
            return;
        }
        for (int left = ring.waitingMessages(); left > 0; ) {
            long mark = ring.nextMark();
            int messages = ring.messagesUpTo(mark);
            int bytes = ring.bytesUpTo(mark);
            Buffer last = buffers.last();
            Buffer target = packs(bytes - LENGTH_PREFIX_BYTES, last) ? Objects.requireNonNull(last) : addFrame();
            ring.takeUpTo(mark, target.memory, target.end);
            target.end += bytes;
            target.messages += messages;
            left -= messages;
        }
        ring.freeTakenFrames();
    }

    /** Returns whether the loop has yet to be woken for what there is. */
    private boolean noteBuffers() {
        boolean isFirst = !hasBuffers && !(refuses && buffers.isEmpty());
        if (isFirst) {
            loopsFrame.setWriter(null);
            hasBuffers = true;
        }
        // Only now: a ring's thread returns without the lock as soon as it sees this.
        ThreadRing ring = memory.ring();
        if (ring != null && !sealed) {
            ring.setWatched(true);
        }
        boolean isFirstFull = !hasFull && isFull(buffers.first());
        if (isFirstFull) {
            hasFull = true;
        }
        return isFirst || isFirstFull;
    }

    private boolean isFull(@Nullable Buffer buffer) {
        return buffer != null && (buffer.isLong || buffer != buffers.last() || buffer.end > payloadBytes / 8 * 7);
    }

    // Only the loop calls the methods from here on.

    /**
     * Moves all that was appended to the end of {@code to}, and lets this thread fill its own frame. While the ring is
     * polled, each of its messages must come here first: it may follow one of the same send that was not reported.
     */
    synchronized void drainTo(BufferList to) {
        ThreadRing ring = memory.ring();
        if (ring != null) {
            ring.setWatched(false);
        }
        takeCommitted(ring);
        hasBuffers = false;
        hasFull = false;
        loopsFrame.setWriter(sealed || (ring != null && ring.isPolled()) ? null : Thread.currentThread());
        to.takeAll(buffers);
    }

    /** Looks for a message that its thread has committed without a fence, just as the loop stopped watching. */
    void pollRing() {
        ThreadRing ring = memory.ring();
        if (ring != null && ring.isPolled() && hasUnreported(ring)) {
            report(ring);
        }
    }

    private synchronized boolean hasUnreported(ThreadRing ring) {
        return !hasBuffers && ring.waitingMessages() != 0;
    }

    /** Moves all but the ring's messages, and returns how many those are. */
    synchronized int drainAheadOfRingTo(BufferList to) {
        hasFull = false;
        to.takeAll(buffers);
        ThreadRing ring = memory.ring();
        return ring == null ? 0 : ring.waitingMessages();
    }

    /** Moves the buffers that take no more, and leaves the rest to fill. Returns whether a full frame of the ring is next. */
    boolean drainFullTo(BufferList to) {
        ThreadRing ring = memory.ring();
        if (!hasFull && (ring == null || ring.closedFrames() == 0)) {
            return false;
        }
        synchronized (this) {
            boolean ringIsNext = ring != null && ring.hasClosedFrame();
            while (!buffers.isEmpty() && (ringIsNext || isFull(buffers.first()))) {
                to.add(Objects.requireNonNull(buffers.poll()));
            }
            if (hasFull) {
                hasFull = false;
            }
            return ringIsNext;
        }
    }

    /** Copies the ring's next frame to a send buffer, as the loop's open frame. Returns false if another thread has come between. */
    synchronized boolean tryCopyFromRing(UnsafeBuffer target, int offset) {
        ThreadRing ring = memory.ring();
        if (ring == null || !buffers.isEmpty()) {
            return false;
        }
        long mark = ring.nextMark();
        int messages = ring.messagesUpTo(mark);
        int bytes = ring.bytesUpTo(mark);
        ring.takeUpTo(mark, target, offset);
        ring.startPolling();
        loopsFrame.moveTo(target, offset, bytes, messages);
        return true;
    }

    /**
     * Whether a message that was begun before the seal is still to come. If so, the host will be woken. If not, none is
     * taken any more: a ring marks a message's beginning without a fence, so one may not have been seen.
     */
    boolean isAwaited() {
        if (!sealed) {
            return false;
        }
        synchronized (this) {
            ThreadRing ring = memory.ring();
            if (!refuses && finished == begun.get() && (ring == null || !ring.isEncoding())) {
                dropRing();
                refuses = true;
            }
            return !refuses;
        }
    }

    /** Refuses even the messages that are being encoded. */
    synchronized void refuseAll() {
        refuses = true;
        memory.removeRing();
    }

    /** Lets go of a ring that has filled no frame since the last call. */
    synchronized void trim() {
        ThreadRing ring = memory.ring();
        if (ring != null && !sealed && ring.isUnused()) {
            dropRing();
        }
    }

    /** Its thread may still be writing in it, so it is left to the garbage collector. */
    private void dropRing() {
        ThreadRing ring = memory.ring();
        if (ring != null) {
            ring.revoke();
            takeCommitted(ring);
            memory.removeRing();
            if (!buffers.isEmpty() && noteBuffers()) {
                host.wake();
            }
        }
    }
}
