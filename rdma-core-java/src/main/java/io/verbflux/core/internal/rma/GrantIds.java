package io.verbflux.core.internal.rma;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Numbers one connection's grants. It takes the numbers in blocks from a counter of the process, so they differ from
 * those of other connections, and a peer can remember a block's revocations in one word. One thread calls.
 */
final class GrantIds {
    static final long NONE = 0;
    static final int BITS = 41;
    static final int BLOCK_IDS = Long.SIZE;

    private static final long BLOCKS = (1L << BITS) / BLOCK_IDS;
    private static final AtomicLong NEXT_BLOCK = new AtomicLong();

    private long next;

    long next() {
        if (next % BLOCK_IDS == 0) {
            next = (1 + NEXT_BLOCK.getAndIncrement() % (BLOCKS - 1)) * BLOCK_IDS;
        }
        return next++;
    }
}
