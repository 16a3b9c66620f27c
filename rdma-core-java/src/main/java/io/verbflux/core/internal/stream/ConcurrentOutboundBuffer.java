package io.verbflux.core.internal.stream;

import java.util.Objects;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferList;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Where an outbound buffer takes the messages of threads other than the loop, and all long ones. A message is encoded
 * first and appended afterwards, so a slow encoder holds up nobody. Any thread may call.
 */
final class ConcurrentOutboundBuffer extends SpinLock {
    private final SendHost host;
    private final OpenFrame frame;
    private final OutboundMemory memory;
    private final long ownerId;
    private final int payloadBytes;
    private final int maxMessageBytes;
    private final BufferList buffers = new BufferList();

    /** How many messages were begun, and under the lock how many of them have been added or given up. */
    private final AtomicInteger begun = new AtomicInteger();

    private int finished;
    private boolean cleared;

    private volatile boolean sealed;
    private volatile boolean hasBuffers;

    /** Whether any of them takes no more: all but a last one of short messages. */
    private volatile boolean hasFull;

    /** The last thread's, which saves it a look-up. Other threads may see it late, and then look up their own. */
    private @Nullable Scratch recent;

    ConcurrentOutboundBuffer(
            SendHost host, OpenFrame frame, OutboundMemory memory, int payloadBytes, int maxMessageBytes) {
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

    /** Takes no more messages, but for those that are being encoded. */
    void seal() {
        lock();
        sealed = true;
        frame.setWriter(null);
        unlock();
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
                giveUp();
            }
        }
    }

    private void giveUp() {
        lock();
        finished++;
        unlock();
        if (sealed) {
            host.wake();
        }
    }

    /** Whether a message that was begun before the seal is still to come. If so, the host will be woken. */
    boolean isAwaited() {
        if (!sealed) {
            return false;
        }
        lock();
        boolean awaited = !cleared && finished != begun.get();
        unlock();
        return awaited;
    }

    /** Refuses even the messages that are being encoded. */
    void refuseAll() {
        lock();
        cleared = true;
        unlock();
    }

    private <T> int encodeAndAdd(T value, Encoder<? super T> encoder, int maxLength) {
        Scratch scratch = recent;
        if (scratch == null || !scratch.isOfThisThread()) {
            scratch = Scratch.ofThisThread();
            recent = scratch;
        }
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
            if (cleared) {
                return OutboundBuffer.SEALED;
            }
            if (longMessage != null) {
                buffers.add(longMessage);
            } else {
                frameFor(length).appendMessage(shortMessage, length);
            }
            finished++;
            first = !hasBuffers;
            if (first) {
                hasBuffers = true;
                frame.setWriter(null);
            }
            if (!hasFull && (longMessage != null || buffers.first() != buffers.last())) {
                hasFull = true;
                first = true;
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
            next.wipe();
        }
        buffers.add(next);
        return next;
    }

    /** Moves all that was appended to the end of {@code to}, and lets this thread fill the open frame. The loop calls. */
    void drainTo(BufferList to) {
        lock();
        to.takeAll(buffers);
        hasBuffers = false;
        hasFull = false;
        frame.setWriter(sealed ? null : Thread.currentThread());
        unlock();
    }

    /** Moves the buffers that take no more, and leaves a last one of short messages to fill. */
    void drainFullTo(BufferList to) {
        if (!hasFull) {
            return;
        }
        lock();
        for (Buffer first; (first = buffers.first()) != null && (first.isLong || first != buffers.last()); ) {
            to.add(Objects.requireNonNull(buffers.poll()));
        }
        hasFull = false;
        hasBuffers = !buffers.isEmpty();
        unlock();
    }

    /** Keeps no thread reachable. */
    void trim() {
        recent = null;
    }
}
