package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A frame that one thread fills, as the loop does its own, for one fence a message. Others never wait for that thread: they
 * copy out what it has committed. Only that thread calls, unless a method says otherwise.
 */
final class ThreadFrame {
    private static final long ENCODING = 1;

    private final OpenFrame frame;
    private final int payloadBytes;

    /** Where its messages end, how many there are, and in the lowest bit whether another is being encoded. */
    private final AtomicLong committed = new AtomicLong();

    // Under the lock of the ConcurrentOutboundBuffer.
    private Buffer buffer;
    private int takenBytes;
    private int takenMessages;

    /** Whether it was refilled since the last trim. */
    boolean isRecent;

    ThreadFrame(Buffer buffer, int payloadBytes, int maxMessageBytes) {
        this.buffer = buffer;
        this.payloadBytes = payloadBytes;
        frame = new OpenFrame(payloadBytes, maxMessageBytes);
        frame.setWriter(Thread.currentThread());
        refill(buffer);
    }

    /** Whether it is this thread's, and not revoked. Any thread may call. */
    boolean isWriter() {
        return frame.isWriter();
    }

    /** See {@link OpenFrame#takes}. Any thread may call. */
    boolean takes(int maxLength) {
        return frame.takes(maxLength);
    }

    boolean prepare(int room) {
        return frame.prepare(room);
    }

    /** Returns the message's length, or -1 if it was revoked before the message was marked as begun. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        committed.setOpaque(committed.getPlain() | ENCODING);
        try {
            return frame.isWriter() ? frame.append(value, encoder, maxLength, maxLength) : -1;
        } finally {
            committed.set((long) frame.end() << Integer.SIZE | (long) frame.messages() << 1);
        }
    }

    /** Goes on in an empty buffer, under the lock. */
    void refill(Buffer empty) {
        buffer = empty;
        takenBytes = 0;
        takenMessages = 0;
        isRecent = true;
        committed.setRelease(0);
        frame.close();
        frame.moveTo(empty.memory, 0, 0, 0);
    }

    // Any thread may call the methods from here on, under the lock.

    /** Its thread begins no more messages here. */
    void revoke() {
        frame.setWriter(null);
    }

    boolean isEncoding() {
        return (committed.get() & ENCODING) != 0;
    }

    /** What is committed and not taken. */
    int waitingBytes() {
        return (int) (committed.get() >>> Integer.SIZE) - takenBytes;
    }

    /** Copies that behind a frame's messages if it fits, as it does an empty frame. Returns whether it did. */
    boolean tryCopyTo(Buffer target) {
        long now = committed.get();
        int end = (int) (now >>> Integer.SIZE);
        int messages = (int) now >>> 1;
        if (target.end != 0 && !OpenFrame.packs(end - takenBytes - LENGTH_PREFIX_BYTES, target.end, payloadBytes)) {
            return false;
        }
        target.append(buffer.memory, takenBytes, end - takenBytes);
        target.messages += messages - takenMessages;
        takenBytes = end;
        takenMessages = messages;
        return true;
    }

    /** The buffer, as its thread may hand it on: with its messages if none was taken, and else empty. */
    Buffer buffer() {
        buffer.end = takenBytes == 0 ? frame.end() : 0;
        buffer.messages = takenBytes == 0 ? frame.messages() : 0;
        return buffer;
    }

    boolean isPartlyTaken() {
        return takenBytes != 0;
    }
}
