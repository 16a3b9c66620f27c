package io.verbflux.core.internal.rma;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Keeps a range of a region mapped and registered for one transfer at a time. The memory's lock guards its fields. */
final class RegionReference {
    private Memory memory;

    long offset;
    long length;

    /** The memory's list of references, and who waits for this one. */
    @Nullable
    RegionReference previous;

    @Nullable
    RegionReference next;

    @Nullable
    CompletableFuture<@Nullable Void> ended;

    RegionReference(Memory memory) {
        this.memory = memory;
    }

    Memory memory() {
        return memory;
    }

    /** Returns this, for another transfer. It must not have begun, or have ended. */
    RegionReference moveTo(Memory other) {
        memory = other;
        return this;
    }

    /** Returns this. Throws if the region is closed. */
    RegionReference begin(long rangeOffset, long rangeLength) {
        memory.retain(this, rangeOffset, rangeLength);
        return this;
    }

    boolean overlaps(long otherOffset, long otherLength) {
        return offset < otherOffset + otherLength && otherOffset < offset + length;
    }

    long address() {
        return memory.address() + offset;
    }

    /** Call it once for each {@link #begin}, when the device is done with the range. It may run a user's callback. */
    void end() {
        memory.release(this);
    }
}
