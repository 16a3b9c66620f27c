package io.verbflux.core.internal.rma;

import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.verbs.Pd;
import org.jspecify.annotations.Nullable;

/** A type 2 memory window, which is bound once, with {@code key}. The control thread creates and closes it. */
record MemoryWindow(long handle, int key, Resources.Entry resource) {
    private static final int KEY_TAG_MASK = 0xFF;

    /** Null if the device has none left. */
    static @Nullable MemoryWindow tryCreate(Pd pd, long bytes, long resourceId, Resources resources) {
        long handle = NativeVerbs.createMw(pd.handle());
        if (handle < 0) {
            return null;
        }
        int unbound = (int) NativeVerbs.windowKey(handle);
        return new MemoryWindow(
                handle,
                (unbound & ~KEY_TAG_MASK) | ((unbound + 1) & KEY_TAG_MASK), // ibv_inc_rkey
                resources
                        .describe(Resource.Kind.WINDOW, pd.resource())
                        .set("bytes", bytes)
                        .set("connection", resourceId)
                        .publish());
    }

    /** Freeing a bound window revokes it, and needs neither the send queue nor the peer. Returns whether it did. */
    boolean close() {
        int result = NativeVerbs.destroyMw(handle);
        resource.retire(result);
        return result == 0;
    }
}
