package io.verbflux.core.internal.queue;

import java.util.Arrays;

/**
 * The send buffers of one domain. Each connection has one reserved, so it can always get on, and those with frames in
 * flight share the rest equally. Only the loop takes and gives.
 */
final class SendBuffers extends BufferPool {
    private final int shared;

    /** A stack, so that the buffer used last, which is in the cache, is used next. */
    private int[] free = new int[Sizing.MAX_SLAB_BUFFERS];

    private int total;
    private int freeCount;
    private int sharedInUse;
    private int senders;

    SendBuffers(Domain domain, Sizing sizing) {
        super(domain, sizing.spareBuffers(), sizing.slabBuffers());
        this.shared = sizing.spareBuffers();
    }

    @Override
    void onAdded(int buffer) {
        if (total++ == free.length) {
            free = Arrays.copyOf(free, 2 * free.length);
        }
        free[freeCount++] = buffer;
    }

    /** {@code held} is how many the connection has before the call. */
    boolean mayTake(int held) {
        return held == 0 || (sharedInUse < shared && held * senders <= shared);
    }

    int take(int held) {
        count(held, 1);
        return free[--freeCount];
    }

    void give(int buffer, int held) {
        count(held - 1, -1);
        free[freeCount++] = buffer;
    }

    private void count(int others, int change) {
        if (others == 0) {
            senders += change;
        } else {
            sharedInUse += change;
        }
    }
}
