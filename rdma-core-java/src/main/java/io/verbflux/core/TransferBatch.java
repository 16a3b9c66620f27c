package io.verbflux.core;

import io.verbflux.core.internal.rma.Batch;
import java.util.Objects;

/**
 * Ranges to read or write in one operation: any number, of any length, between any grants of one peer and any regions of
 * one runtime. Ranges that follow one another at both ends become one. The order in which ranges move is not defined, so
 * targets should not overlap.
 *
 * <p>An operation uses the ranges that the batch has when it is subscribed to, and later changes do not reach it. Clearing
 * and filling a batch allocates nothing once it has grown, if its operations have ended. One thread at a time may change
 * it, and any number of operations may use it.
 */
public final class TransferBatch {
    static {
        Batch.setUnwrapper(batch -> batch.ranges);
    }

    private Batch ranges = new Batch();

    private TransferBatch() {}

    /** An empty batch. */
    public static TransferBatch create() {
        return new TransferBatch();
    }

    /**
     * Adds a pair of ranges. The operation says which way the bytes go.
     *
     * @throws IllegalArgumentException if either is out of bounds, or the batch already has 2^28 ranges
     */
    public TransferBatch add(RemoteRegion remote, long remoteOffset, MemoryRegion local, long localOffset, long bytes) {
        Objects.requireNonNull(remote, "remote");
        Objects.requireNonNull(local, "local");
        if (ranges.isInUse()) {
            ranges = ranges.copy();
        }
        ranges.add(remote, remoteOffset, local, localOffset, bytes);
        return this;
    }

    /** Removes all ranges. */
    public TransferBatch clear() {
        if (ranges.isInUse()) {
            ranges = new Batch();
        } else {
            ranges.clear();
        }
        return this;
    }

    @Override
    public String toString() {
        return ranges.toString();
    }
}
