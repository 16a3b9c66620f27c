package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.rsocket.frame.FrameHeaderCodec;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The frames that RSocket has handed over while their stream had no room. They are not written to the stream regardless,
 * which would copy payloads that the application shares between frames, and use up the budget of all other connections.
 * One thread at a time may call.
 */
final class Backlog {
    /** About what the heap spends on a waiting frame besides its bytes. */
    private static final int OVERHEAD_BYTES = 96;

    /** A shorter frame is made of buffers many times its length, so it waits as a plain copy. */
    private static final int KEPT_FROM_BYTES = 4096;

    /** About what those buffers take, in a frame that is kept as it is. */
    private static final int KEPT_OVERHEAD_BYTES = 768;

    /** From this length, a frame that repeats all but the header of the one before shares its memory. */
    private static final int SHARED_FROM_BYTES = 512;

    private static final int HEADER_BYTES = FrameHeaderCodec.size();

    private static final class Waiting {
        final ByteBuf frame;

        /** What takes the place of the frame's header, if the frame is an earlier one's. */
        final byte @Nullable [] header;

        @Nullable
        Waiting next;

        Waiting(ByteBuf frame, byte @Nullable [] header) {
            this.frame = frame;
            this.header = header;
        }
    }

    private @Nullable Waiting first;
    private @Nullable Waiting last;
    private long bytes;
    private long memoryBytes;

    /** The last answer that waits, and the bytes of answers since there was none. */
    private @Nullable Waiting lastAnswer;

    private final AtomicLong answerBytes = new AtomicLong();

    static long cost(ByteBuf frame) {
        return (long) frame.readableBytes() + OVERHEAD_BYTES;
    }

    private static long memoryOf(ByteBuf frame) {
        return (long) frame.readableBytes() + (frame.readableBytes() < KEPT_FROM_BYTES ? 0 : KEPT_OVERHEAD_BYTES);
    }

    /** Keeps a reference of its own. */
    void add(ByteBuf frame, boolean isAnswer) {
        ByteBuf kept = frame.readableBytes() < KEPT_FROM_BYTES
                ? Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame))
                : frame.retain();
        Waiting added;
        if (last != null && haveSameBody(last.frame, kept)) {
            added = new Waiting(last.frame, ByteBufUtil.getBytes(kept, kept.readerIndex(), HEADER_BYTES));
            last.frame.retain();
            kept.release();
        } else {
            added = new Waiting(kept, null);
            memoryBytes += memoryOf(kept);
        }
        if (last == null) {
            first = added;
        } else {
            last.next = added;
        }
        last = added;
        bytes += cost(frame);
        memoryBytes += OVERHEAD_BYTES;
        if (isAnswer) {
            lastAnswer = added;
            answerBytes.addAndGet(cost(frame));
        }
    }

    private static boolean haveSameBody(ByteBuf one, ByteBuf other) {
        return one.readableBytes() >= SHARED_FROM_BYTES
                && one.readableBytes() == other.readableBytes()
                && Arrays.equals(bodyOf(one), bodyOf(other));
    }

    private static ByteBuffer[] bodyOf(ByteBuf frame) {
        return frame.nioBuffers(frame.readerIndex() + HEADER_BYTES, frame.readableBytes() - HEADER_BYTES);
    }

    /** The frame that is next, of which there must be one. The caller releases it. */
    ByteBuf peek() {
        Waiting next = Objects.requireNonNull(first);
        ByteBuf frame = next.frame.retain();
        return next.header == null
                ? frame
                : Unpooled.wrappedBuffer(
                        Unpooled.wrappedBuffer(next.header),
                        frame.slice(frame.readerIndex() + HEADER_BYTES, frame.readableBytes() - HEADER_BYTES));
    }

    /** Drops the frame that is next, if there is one. */
    void removeFirst() {
        Waiting taken = first;
        if (taken == null) {
            return;
        }
        first = taken.next;
        taken.next = null; // or a dead entry in the old generation would keep all later ones alive
        last = first == null ? null : last;
        bytes -= cost(taken.frame);
        memoryBytes -= OVERHEAD_BYTES + (first != null && first.header != null ? 0 : memoryOf(taken.frame));
        if (taken.equals(lastAnswer)) {
            lastAnswer = null;
            answerBytes.set(0);
        }
        taken.frame.release();
    }

    boolean isEmpty() {
        return first == null;
    }

    /** The {@linkplain #cost cost} of all its frames. */
    long bytes() {
        return bytes;
    }

    /** About how much memory they take, in which what they share counts once. */
    long memoryBytes() {
        return memoryBytes;
    }

    /** Any thread may call. */
    long answerBytes() {
        return answerBytes.get();
    }

    void clear() {
        while (!isEmpty()) {
            removeFirst();
        }
    }
}
