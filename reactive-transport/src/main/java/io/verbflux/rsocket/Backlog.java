package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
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

    private final ArrayDeque<ByteBuf> frames = new ArrayDeque<>(1);
    private long bytes;

    /** Of the waiting frames: how many there are up to the last answer, and the bytes of answers since there was none. */
    private int framesToLastAnswer;

    private final AtomicLong answerBytes = new AtomicLong();

    static long cost(ByteBuf frame) {
        return (long) frame.readableBytes() + OVERHEAD_BYTES;
    }

    /** Keeps a reference of its own. */
    void add(ByteBuf frame, boolean isAnswer) {
        frames.add(
                frame.readableBytes() < KEPT_FROM_BYTES
                        ? Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame))
                        : frame.retain());
        bytes += cost(frame);
        if (isAnswer) {
            framesToLastAnswer = frames.size();
            answerBytes.addAndGet(cost(frame));
        }
    }

    /** The caller releases the frame. */
    @Nullable
    ByteBuf poll() {
        ByteBuf frame = frames.poll();
        if (frame != null) {
            bytes -= cost(frame);
            if (framesToLastAnswer > 0 && --framesToLastAnswer == 0) {
                answerBytes.set(0);
            }
        }
        return frame;
    }

    boolean isEmpty() {
        return frames.isEmpty();
    }

    long bytes() {
        return bytes;
    }

    /** Any thread may call. */
    long answerBytes() {
        return answerBytes.get();
    }

    void clear() {
        for (ByteBuf frame; (frame = poll()) != null; ) {
            frame.release();
        }
    }
}
