package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferList;
import org.jspecify.annotations.Nullable;

/**
 * Where an outbound buffer takes the messages of threads other than the loop, and all long ones. A message is encoded
 * first and appended afterwards, so a slow encoder holds up nobody. Any thread may call.
 */
final class ConcurrentOutboundBuffer extends SpinLock {
    private final Host host;
    private final OpenFrame frame;
    private final OutboundMemory memory;
    private final long ownerId;
    private final int payloadBytes;
    private final int maxMessageBytes;
    private final BufferList buffers = new BufferList();

    private volatile boolean sealed;
    private volatile boolean hasBuffers;

    ConcurrentOutboundBuffer(Host host, OpenFrame frame, OutboundMemory memory, int payloadBytes, int maxMessageBytes) {
        this.host = host;
        this.frame = frame;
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

    /** Takes no more messages, not even those that are being encoded. */
    void seal() {
        lock();
        sealed = true;
        frame.divert(true);
        unlock();
    }

    /** Returns the message's length, or {@link OutboundBuffer#SEALED}. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        if (sealed) {
            return OutboundBuffer.SEALED;
        }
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
        boolean first;
        lock();
        try {
            if (sealed) {
                return OutboundBuffer.SEALED;
            }
            if (longMessage != null) {
                buffers.add(longMessage);
            } else {
                frameFor(length).appendMessage(shortMessage, length);
            }
            first = !hasBuffers;
            if (first) {
                hasBuffers = true;
                frame.divert(true);
            }
        } finally {
            unlock();
        }
        if (first) {
            host.wake();
        }
        return length;
    }

    private Buffer frameFor(int length) {
        Buffer last = buffers.last();
        if (last != null && !last.isLong && OpenFrame.packs(length, last.end, payloadBytes)) {
            return last;
        }
        Buffer next = memory.takeFrame();
        if (last != null && length < payloadBytes / 4) {
            // This fetches all its lines from the loop's core at once. The lock would else wait for each in turn.
            next.memory.setMemory(0, payloadBytes, (byte) 0);
        }
        buffers.add(next);
        return next;
    }

    /** Moves all that was appended to the end of {@code to}. */
    void drainTo(BufferList to) {
        lock();
        to.takeAll(buffers);
        hasBuffers = false;
        frame.divert(sealed);
        unlock();
    }
}
