package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.Chunk;
import io.verbflux.core.internal.buffer.ChunkPool;
import org.jspecify.annotations.Nullable;

/**
 * The right of one thread to encode straight into an {@link ConcurrentOutboundBuffer}'s last chunk, behind its
 * messages, and that thread's view. Nobody waits for it: whoever needs the chunk meanwhile moves those messages to
 * other memory. All calls but the encoding are made under that buffer's lock.
 */
final class Place extends EncodeGuard {
    /** After threads have met, this many messages are copied, as that costs less than moving a chunk for each. */
    private static final int WARY_MESSAGES = 64;

    private final ChunkPool pool;
    private int wary;

    /** The thread that took it last. */
    private @Nullable Thread taker;

    /** Whether that thread is writing in the last chunk. */
    private boolean inChunk;

    /** Else, if it is still writing, the chunk whose memory it was left with. */
    private @Nullable Chunk abandoned;

    Place(ChunkPool pool) {
        this.pool = pool;
    }

    /** Whether the message that this thread begins may take it. {@code alone} says that no other is being encoded. */
    boolean isOffered(boolean alone) {
        if (alone && wary == 0) {
            return true;
        }
        if (taker == Thread.currentThread() && (inChunk || abandoned != null)) {
            checkNotNested();
        }
        wary = alone ? wary - 1 : WARY_MESSAGES;
        return false;
    }

    void take() {
        Thread current = Thread.currentThread();
        if (taker != current) {
            taker = current;
        }
        inChunk = true;
    }

    /** Whether what the taker writes lies behind the last chunk's messages. */
    boolean isInChunk() {
        return inChunk;
    }

    /** Makes the last chunk safe to append to, and to hand on. */
    void clearOut(@Nullable Chunk last) {
        if (inChunk && last != null) {
            Chunk spare = pool.takeFrame(false);
            last.moveToMemoryOf(spare);
            abandoned = spare;
            inChunk = false;
        }
    }

    void leave() {
        inChunk = false;
        if (abandoned != null) {
            pool.give(abandoned);
            abandoned = null;
        }
    }

    /** Lets go of the last chunk and thread. Nobody may hold it. */
    void trim() {
        forget();
        taker = null;
    }
}
