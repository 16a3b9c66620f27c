package io.verbflux.core.internal.buffer;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Keeps a bounded number of chunks for reuse, so that the steady state allocates nothing. Not thread-safe. */
public final class ChunkPool {
    private static final int MIN_LONG_CHUNKS = 2;
    private static final int MAX_LONG_BYTES = 4 << 20;

    private final int frameBytes;
    private final int maxFrames;
    private @Nullable Chunk frames;
    private int frameCount;
    private @Nullable Chunk longs;
    private int longCount;
    private long longBytes;
    private boolean used;

    public ChunkPool(int frameBytes, int maxFrames) {
        this.frameBytes = frameBytes;
        this.maxFrames = maxFrames;
    }

    public Chunk takeFrame(boolean fragmented) {
        Chunk chunk = take(fragmented);
        chunk.borrowerId = 0;
        return chunk;
    }

    /** A chunk for encoders to write in. They may skip padding, so it is wiped if another stream used it last. */
    public Chunk lendFrame(long borrowerId) {
        Chunk chunk = take(false);
        if (chunk.borrowerId != borrowerId) {
            Arrays.fill(chunk.bytes, (byte) 0);
            chunk.borrowerId = borrowerId;
        }
        return chunk;
    }

    private Chunk take(boolean fragmented) {
        used = true;
        Chunk chunk = frames;
        if (chunk == null) {
            return new Chunk(frameBytes).reset(fragmented);
        }
        frames = chunk.next;
        frameCount--;
        return chunk.reset(fragmented);
    }

    /** A kept chunk for a long message, or null. One that is too short or wastefully long is dropped. */
    @Nullable
    public Chunk pollLong(int bytes) {
        used = true;
        Chunk chunk = longs;
        if (chunk == null) {
            return null;
        }
        longs = chunk.next;
        longCount--;
        longBytes -= chunk.bytes.length;
        return chunk.bytes.length >= bytes && chunk.bytes.length / 4 <= bytes ? chunk.reset(true) : null;
    }

    /** With an eighth to spare, so that messages of about this length can share it. */
    public Chunk newLong(int bytes) {
        long capacity = Math.max(frameBytes + 1, bytes + bytes / 8L);
        return new Chunk((int) Math.min(capacity, Math.max(bytes, Integer.MAX_VALUE - 8))).reset(true);
    }

    public void give(Chunk chunk) {
        if (chunk.bytes.length == frameBytes) {
            if (frameCount < maxFrames) {
                chunk.next = frames;
                frames = chunk;
                frameCount++;
            }
        } else if (longCount < MIN_LONG_CHUNKS || longBytes + chunk.bytes.length <= MAX_LONG_BYTES) {
            chunk.next = longs;
            longs = chunk;
            longCount++;
            longBytes += chunk.bytes.length;
        }
    }

    /** Lets go of everything if nothing was taken since the last call. */
    public void trimIfUnused() {
        if (!used) {
            frames = null;
            frameCount = 0;
            longs = null;
            longCount = 0;
            longBytes = 0;
        }
        used = false;
    }
}
