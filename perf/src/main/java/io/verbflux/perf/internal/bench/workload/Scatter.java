package io.verbflux.perf.internal.bench.workload;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Equal blocks that fill a region at each end, and are taken in a different random order at each. */
public final class Scatter {
    private static final int REGION_BYTES = 4 << 20;

    private final int blockBytes;
    private final long[] remoteOffsets;
    private final long[] localOffsets;

    public Scatter(int blockBytes) {
        this.blockBytes = blockBytes;
        remoteOffsets = shuffledOffsets(REGION_BYTES / blockBytes, blockBytes, 1);
        localOffsets = shuffledOffsets(REGION_BYTES / blockBytes, blockBytes, 2);
    }

    static long[] shuffledOffsets(int blocks, int blockBytes, long seed) {
        List<Integer> order = new ArrayList<>(IntStream.range(0, blocks).boxed().toList());
        Collections.shuffle(order, new Random(seed));
        return order.stream().mapToLong(block -> (long) block * blockBytes).toArray();
    }

    public int blocks() {
        return remoteOffsets.length;
    }

    public int blockBytes() {
        return blockBytes;
    }

    public int regionBytes() {
        return blocks() * blockBytes;
    }

    public long remoteOffset(int block) {
        return remoteOffsets[block];
    }

    public long localOffset(int block) {
        return localOffsets[block];
    }
}
