package io.verbflux.core.internal.rma;

import java.util.concurrent.ThreadLocalRandom;
import org.agrona.collections.Long2LongHashMap;

/**
 * The latest grant ids that were added, in 1 MiB at most. It has those of at least the last {@link #BLOCKS} additions,
 * and 64 times as many if they fill their blocks.
 */
final class RecentIds {
    static final int BLOCKS = 16_384;

    /** Keeps a peer from choosing ids that collide in the tables. */
    private final long salt = ThreadLocalRandom.current().nextLong();

    // From a block to one bit for each of its ids.
    private Long2LongHashMap young = new Long2LongHashMap(0);
    private Long2LongHashMap old = new Long2LongHashMap(0);

    void add(long id) {
        if (young.size() == BLOCKS) {
            old = young;
            young = new Long2LongHashMap(0);
        }
        long block = blockOf(id);
        young.put(block, young.get(block) | old.get(block) | bitOf(id));
    }

    boolean contains(long id) {
        long block = blockOf(id);
        return ((young.get(block) | old.get(block)) & bitOf(id)) != 0;
    }

    private long blockOf(long id) {
        return (id / GrantIds.BLOCK_IDS) ^ salt;
    }

    private static long bitOf(long id) {
        return 1L << (id % GrantIds.BLOCK_IDS);
    }
}
