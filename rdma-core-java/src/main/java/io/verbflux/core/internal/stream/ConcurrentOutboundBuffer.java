package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferList;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Where an outbound buffer takes the messages of threads other than the loop, and all long ones. No encoder runs under its
 * lock, so a slow one holds up nobody: a message is encoded first, and appended afterwards. The first thread to fill a frame
 * that way gets a {@link ThreadFrame}, whose messages come behind all others. Any thread may call.
 */
final class ConcurrentOutboundBuffer extends SpinLock {
    private final SendHost host;
    private final OpenFrame loopsFrame;
    private final OutboundMemory memory;
    private final long ownerId;
    private final int payloadBytes;
    private final int maxMessageBytes;
    private final BufferList buffers = new BufferList();
    private volatile @Nullable ThreadFrame threadFrame;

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

    /** Takes no more messages, but for those that are being encoded, unless in a frame that was trimmed meanwhile. */
    void seal() {
        lock();
        sealed = true;
        loopsFrame.setWriter(null);
        ThreadFrame frame = threadFrame;
        if (frame != null) {
            frame.revoke();
        }
        unlock();
    }

    @Nullable
    ThreadFrame threadFrame() {
        return threadFrame;
    }

    /** As {@link #append}, for a message that fits this thread's frame. */
    <T> int appendTo(ThreadFrame frame, T value, Encoder<? super T> encoder, int maxLength) {
        int length;
        try {
            length = frame.append(value, encoder, maxLength);
        } catch (Throwable t) {
            wakeIfSealed();
            throw t;
        }
        // The commit was a fence: whoever has changed one of these since then sees the message.
        if (length < 0) {
            return append(value, encoder, maxLength);
        }
        return (hasBuffers && !sealed && threadFrame == frame) || report(frame) ? length : OutboundBuffer.SEALED;
    }

    /** Tells the loop of a committed message, and returns false if that has come too late. */
    private boolean report(ThreadFrame frame) {
        boolean taken;
        lock();
        try {
            taken = !refuses || frame.waitingBytes() == 0;
            if (!refuses && threadFrame != frame) {
                takeCommitted(frame);
            }
            noteBuffers();
        } finally {
            unlock();
        }
        host.wake();
        return taken;
    }

    /** Returns the message's length, or {@link OutboundBuffer#SEALED}. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        ThreadFrame frame = threadFrame;
        if (frame != null
                && frame.isWriter()
                && maxLength < payloadBytes / 16
                && maxLength <= maxMessageBytes
                && (frame.prepare(maxLength) || refill(frame))) {
            return appendTo(frame, value, encoder, maxLength);
        }
        begun.getAndIncrement();
        int length = OutboundBuffer.SEALED;
        try {
            length = sealed ? OutboundBuffer.SEALED : encodeAndAdd(value, encoder, maxLength);
            return length;
        } finally {
            if (length == OutboundBuffer.SEALED) {
                lock();
                finished++;
                unlock();
                wakeIfSealed();
            }
        }
    }

    private void wakeIfSealed() {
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
        lock();
        try {
            if (refuses) {
                return OutboundBuffer.SEALED;
            }
            takeCommitted(threadFrame);
            Buffer last = buffers.last();
            if (longMessage != null) {
                buffers.add(longMessage);
            } else if (last != null && !last.isLong && OpenFrame.packs(length, last.end, payloadBytes)) {
                last.appendMessage(shortMessage, length);
            } else {
                Buffer next = memory.takeFrame();
                next.appendMessage(shortMessage, length);
                buffers.add(next);
                if (last != null && !last.isLong && length < payloadBytes / 16) {
                    offerFrame();
                }
            }
            finished++;
            isNews = noteBuffers();
        } finally {
            unlock();
        }
        if (isNews) {
            host.wake();
        }
        return length;
    }

    private void offerFrame() {
        if (threadFrame == null && !sealed && !host.inLoop()) {
            threadFrame = new ThreadFrame(memory.takeUncountedFrame(), payloadBytes, maxMessageBytes);
        }
    }

    /** Hands this thread's full frame on, and gives it an empty one. Returns false if it has been revoked. */
    private boolean refill(ThreadFrame frame) {
        Buffer empty = memory.takeUncountedFrame();
        // This fetches all its lines from the loop's core at once. Each fence would else wait for one.
        empty.wipe();
        boolean isNews = false;
        boolean isCurrent;
        lock();
        try {
            isCurrent = threadFrame == frame && !refuses;
            if (isCurrent) {
                if (frame.isPartlyTaken()) {
                    takeCommitted(frame);
                }
                Buffer full = memory.count(frame.buffer());
                if (full.end == 0) {
                    memory.give(full);
                } else {
                    buffers.add(full);
                }
                frame.refill(empty);
                isNews = noteBuffers();
            }
        } finally {
            unlock();
        }
        if (isNews) {
            host.wake();
        }
        return isCurrent;
    }

    private void takeCommitted(@Nullable ThreadFrame frame) {
        if (frame == null || frame.waitingBytes() == 0) {
            return;
        }
        Buffer last = buffers.last();
        if (last == null || last.isLong || !frame.tryCopyTo(last)) {
            Buffer copy = memory.takeFrame();
            frame.tryCopyTo(copy);
            buffers.add(copy);
        }
    }

    /** Returns whether the loop has yet to be woken for what there is. */
    private boolean noteBuffers() {
        boolean isFirst = !hasBuffers && !(refuses && buffers.isEmpty());
        if (isFirst) {
            // In this order: a thread frame's sender returns without the lock as soon as it sees the flag.
            loopsFrame.setWriter(null);
            hasBuffers = true;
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

    /** Moves all that was appended to the end of {@code to}, and lets this thread fill its own frame. The loop calls. */
    void drainTo(BufferList to) {
        lock();
        try {
            hasBuffers = false;
            hasFull = false;
            loopsFrame.setWriter(sealed ? null : Thread.currentThread());
            if (!refuses) {
                takeCommitted(threadFrame);
            }
            to.takeAll(buffers);
        } finally {
            unlock();
        }
    }

    /** Moves the buffers that take no more, and leaves the rest to fill. */
    void drainFullTo(BufferList to) {
        if (!hasFull) {
            return;
        }
        lock();
        while (isFull(buffers.first())) {
            to.add(Objects.requireNonNull(buffers.poll()));
        }
        hasFull = false;
        unlock();
    }

    /**
     * Whether a message that was begun before the seal is still to come. If so, the host will be woken. If not, none is
     * taken any more: a thread frame marks a message's beginning without a fence, so one may not have been seen.
     */
    boolean isAwaited() {
        if (!sealed) {
            return false;
        }
        lock();
        try {
            ThreadFrame frame = threadFrame;
            if (!refuses && finished == begun.get() && (frame == null || !frame.isEncoding())) {
                dropThreadFrame();
                refuses = true;
            }
            return !refuses;
        } finally {
            unlock();
        }
    }

    /** Refuses even the messages that are being encoded. */
    void refuseAll() {
        lock();
        refuses = true;
        threadFrame = null;
        unlock();
    }

    /** Lets go of a thread's frame that has not been filled since the last call. The loop calls. */
    void trim() {
        ThreadFrame frame = threadFrame;
        if (frame == null) {
            return;
        }
        lock();
        try {
            if (!frame.isRecent && !sealed) {
                dropThreadFrame();
            }
            frame.isRecent = false;
        } finally {
            unlock();
        }
    }

    /** Its thread may still be writing in it, so its buffer is left to the garbage collector. */
    private void dropThreadFrame() {
        ThreadFrame frame = threadFrame;
        if (frame != null) {
            threadFrame = null;
            frame.revoke();
            takeCommitted(frame);
            if (!buffers.isEmpty() && noteBuffers()) {
                host.wake();
            }
        }
    }
}
