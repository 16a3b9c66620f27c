package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.internal.verbs.Slab;

/**
 * The pinned buffers in which one loop's READs land when the caller gave no region. The control thread creates it, and
 * only the loop takes and gives.
 */
public final class ReadBuffers {
    private final Slab slab;
    private final int bufferBytes;

    /** Offsets in the slab. A stack, so that the buffer used last, which is in the cache, is used next. */
    private final int[] free;

    private int freeCount;

    ReadBuffers(LoopResources loopResources, Sizing sizing) {
        bufferBytes = sizing.readBufferBytes();
        free = new int[sizing.readBuffers()];
        slab = loopResources.context().slabs().open(loopResources.pd(), free.length * bufferBytes);
        for (int i = free.length - 1; i >= 0; i--) {
            give(i * bufferBytes);
        }
    }

    public Slab slab() {
        return slab;
    }

    public int bufferBytes() {
        return bufferBytes;
    }

    /** {@code held} is how many the connection has. One whose peer has frozen keeps half of them at most. */
    public boolean mayTake(int held) {
        return freeCount > 0 && held < free.length / 2;
    }

    /** Returns the buffer's offset in the slab. */
    public int take() {
        return free[--freeCount];
    }

    public void give(int offset) {
        free[freeCount++] = offset;
    }
}
