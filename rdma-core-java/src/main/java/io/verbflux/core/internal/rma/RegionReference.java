package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.Registration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a range of a region mapped and registered for one transfer. Any thread may call, unless a method says
 * otherwise.
 */
public final class RegionReference {
    private final Memory memory;
    private final long offset;
    private final long length;

    /** The memory's list of references, and who waits for this one. The memory's lock guards them. */
    @Nullable
    RegionReference previous;

    @Nullable
    RegionReference next;

    @Nullable
    CompletableFuture<@Nullable Void> ended;

    RegionReference(Memory memory, long offset, long length) {
        this.memory = memory;
        this.offset = offset;
        this.length = length;
    }

    boolean overlaps(long otherOffset, long otherLength) {
        return offset < otherOffset + otherLength && otherOffset < offset + length;
    }

    public long address() {
        return memory.address() + offset;
    }

    /** Throws if the region was closed since. */
    public void checkOpen() {
        memory.checkOpen();
    }

    /** Null until the region is registered there. */
    public @Nullable Registration registration(Pd pd) {
        return memory.registrations().whole(pd);
    }

    /** Only the control thread calls. */
    public void register(Pd pd) {
        memory.enlist();
        memory.registrations().registerWhole(pd);
    }

    /** Call it once, when the device is done with the range. It may run a user's callback. */
    public void end() {
        memory.release(this);
    }
}
