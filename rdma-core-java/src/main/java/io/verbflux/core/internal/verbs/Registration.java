package io.verbflux.core.internal.verbs;

import io.verbflux.core.RdmaException;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.os.PinErrors;

/** A range of memory that a protection domain's queue pairs can use. The control thread creates and closes it. */
public final class Registration {
    static final int PAGE_BYTES = 4096;

    private final Pd pd;
    private final PinnedBudget budget;
    private final PinnedBudget.Charged object;
    private final int lkey;
    private final boolean fileBacked;
    private final Resources.Entry resource;
    private final int access;
    private long chargedBytes;
    private boolean gone;

    /** The memory must stay mapped until {@link #close} has returned true. */
    public Registration(
            Pd pd, long address, long bytes, int access, boolean fileBacked, PinnedBudget budget, Resources resources) {
        // A card keeps the pages that it has pinned. A device that pins nothing must expect them to go.
        int onDemand = fileBacked && !pd.device().pinsMemory() ? NativeVerbs.ACCESS_ON_DEMAND : 0;
        this.fileBacked = fileBacked;
        long pages = (address + bytes + PAGE_BYTES - 1) / PAGE_BYTES - address / PAGE_BYTES;
        this.budget = budget;
        this.access = access | onDemand;
        this.object = budget.create(
                pd.device(),
                pages * PAGE_BYTES,
                () -> NativeVerbs.createMr(pd.handle(), address, bytes, access | onDemand),
                errno -> failure(errno, "register " + Errors.size(bytes) + " on " + pd.device()));
        this.chargedBytes = object.bytes();
        this.pd = pd.retain();
        this.lkey = (int) NativeVerbs.lkey(object.handle());
        this.resource = resources
                .describe(Resource.Kind.REGISTRATION, pd.resource())
                .set("bytes", bytes)
                .publish();
    }

    private RdmaException failure(int errno, String what) {
        boolean forWriting = (access & NativeVerbs.ACCESS_LOCAL_WRITE) != 0;
        return fileBacked && errno == NativeOs.EFAULT
                ? PinErrors.ofMappedFile(what, forWriting, System.getProperty("os.version"))
                : Errors.of(errno, what);
    }

    public int lkey() {
        return lkey;
    }

    /** Whether it maps a file, which can be truncated. Then no request may be inline, as the CPU copies that data. */
    public boolean isFileBacked() {
        return fileBacked;
    }

    public long handle() {
        return object.handle();
    }

    public int rkey() {
        return (int) NativeVerbs.rkey(object.handle());
    }

    /** For one that is not used locally, as its keys may change. If this returns false, it can only be closed. */
    public boolean tryAddRights(int rights) {
        return NativeVerbs.setMrAccess(handle(), access | rights) == 0;
    }

    /** The same, to let go of its memory and cover the one byte at that address. */
    public boolean tryShrinkTo(long address) {
        if (NativeVerbs.setMrRange(handle(), address, 1) != 0) {
            return false;
        }
        long kept = Math.min(chargedBytes, PAGE_BYTES);
        budget.refund(chargedBytes - kept);
        chargedBytes = kept;
        resource.set("bytes", 1);
        gone = true;
        return true;
    }

    public Resources.Entry resource() {
        return resource;
    }

    /** Whether the device has let go of the memory that it was created for. */
    public boolean isGone() {
        return gone;
    }

    /** Returns whether the device has let go of the memory. */
    public boolean close() {
        int result = NativeVerbs.destroyMr(object.handle());
        resource.retire(result);
        budget.refund(chargedBytes);
        pd.release();
        gone = result == 0;
        return gone;
    }
}
