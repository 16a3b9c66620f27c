package io.verbflux.core.internal.verbs;

import io.verbflux.core.RdmaException;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;

/** What a runtime has pinned, queues included. The control thread changes it, and any thread may read. */
public final class PinnedBudget {
    private final boolean isMemlockLimit;
    private final long limitBytes;
    private volatile long usedBytes;
    private long arenaBytes;

    /** With {@code maxBytes} 0, the budget is the process's memlock limit. */
    public PinnedBudget(long maxBytes) {
        isMemlockLimit = maxBytes == 0;
        limitBytes = isMemlockLimit ? NativeOs.memlockLimitBytes() : maxBytes;
    }

    public long limitBytes(VerbsDevice device) {
        return device.pinsMemory() ? limitBytes : Long.MAX_VALUE;
    }

    public long usedBytes() {
        return usedBytes;
    }

    /** Arenas only add speed, so together they take at most half of what everything else leaves. */
    boolean hasRoomForArena(VerbsDevice device, long bytes) {
        return !device.pinsMemory() || arenaBytes + bytes <= (limitBytes - usedBytes + arenaBytes) / 2;
    }

    /** Notes that an arena is among what was charged, or if negative that it no longer is. */
    void countArena(VerbsDevice device, long bytes) {
        arenaBytes += device.pinsMemory() ? bytes : 0;
    }

    /** Returns what was charged, to be given to {@link #refund}. */
    public long charge(VerbsDevice device, long bytes) {
        long used = usedBytes;
        if (!device.pinsMemory()) {
            return 0;
        }
        if (bytes > limitBytes - used) {
            throw new ResourceLimitException("cannot pin " + Errors.size(bytes) + " on " + device + ": "
                    + Errors.size(used) + " of the " + Errors.size(limitBytes)
                    + (isMemlockLimit
                            ? " memlock limit is in use. " + Errors.RAISE_MEMLOCK
                            : " budget is in use. Raise maxPinnedBytes."));
        }
        usedBytes = used + bytes;
        return bytes;
    }

    public void refund(long chargedBytes) {
        long used = usedBytes;
        usedBytes = used - chargedBytes;
    }

    /** Charges for an object, and creates it. {@code create} returns its handle or {@code -errno}. */
    public Charged create(VerbsDevice device, long bytes, String what, LongSupplier create) {
        return create(device, bytes, create, errno -> Errors.of(errno, what + " on " + device));
    }

    /** The same, with the failure for an errno. */
    public Charged create(VerbsDevice device, long bytes, LongSupplier create, IntFunction<RdmaException> failure) {
        long charged = charge(device, bytes);
        long handle = create.getAsLong();
        if (handle < 0) {
            refund(charged);
            throw failure.apply((int) -handle);
        }
        return new Charged(handle, charged);
    }

    /** A verbs object, and what it costs. */
    public record Charged(long handle, long bytes) {}
}
