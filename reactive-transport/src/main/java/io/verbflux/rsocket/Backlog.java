package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.verbflux.core.ResourceLimitException;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The frames that wait for the peer, those of stream 0 first. One thread at a time may call. */
final class Backlog {
    /** About what the heap spends on a waiting frame besides its bytes. */
    private static final int OVERHEAD_BYTES = 96;

    /** A shorter frame is made of buffers many times its length, so it waits as a plain copy. */
    private static final int KEPT_FROM_BYTES = 4096;

    private final ArrayDeque<ByteBuf> urgent = new ArrayDeque<>();
    private final ArrayDeque<ByteBuf> data = new ArrayDeque<>();
    private final long maxBytes;
    private long bytes;

    Backlog(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** Keeps a reference of its own, or throws {@link ResourceLimitException}. */
    void add(int streamId, ByteBuf frame) {
        long total = bytes + cost(frame);
        if (total > maxBytes) {
            throw new ResourceLimitException(total + " bytes of RSocket frames wait for the peer, which is over"
                    + " the limit of " + maxBytes + ". Request less at a time (limitRate), keep fewer requests in"
                    + " flight, or raise the transport's maxQueuedBytes.");
        }
        ByteBuf kept = frame.readableBytes() < KEPT_FROM_BYTES
                ? Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame))
                : frame.retain();
        (streamId == 0 ? urgent : data).add(kept);
        bytes = total;
    }

    /** The caller releases the frame. */
    @Nullable
    ByteBuf poll() {
        ByteBuf frame = urgent.isEmpty() ? data.poll() : urgent.poll();
        if (frame != null) {
            bytes -= cost(frame);
        }
        return frame;
    }

    void clear() {
        for (ByteBuf frame; (frame = poll()) != null; ) {
            frame.release();
        }
    }

    private static long cost(ByteBuf frame) {
        return (long) frame.readableBytes() + OVERHEAD_BYTES;
    }
}
