package io.verbflux.core.internal.verbs;

import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.jni.SharedMemory;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The registered memory of an arena. It has no remote rights of its own. A view that outlives it reads zeros. Only the
 * control thread calls.
 */
public final class ArenaMemory {
    private final ByteBuffer bytes;
    private final Registration registration;
    private final PinnedBudget budget;
    private final VerbsDevice device;

    private ArenaMemory(ByteBuffer bytes, Registration registration, PinnedBudget budget, VerbsDevice device) {
        this.bytes = bytes;
        this.registration = registration;
        this.budget = budget;
        this.device = device;
    }

    /** Null if there is no such memory to spare. */
    public static @Nullable ArenaMemory tryOpen(
            Pd pd, int length, boolean forMemoryWindow, PinnedBudget budget, Resources resources) {
        if (!budget.hasRoomForArena(pd.device(), length)) {
            return null;
        }
        ByteBuffer bytes = null;
        try {
            bytes = SharedMemory.allocate(length);
            int access = NativeVerbs.ACCESS_LOCAL_WRITE | (forMemoryWindow ? NativeVerbs.ACCESS_WINDOW_BIND : 0);
            Registration registration =
                    new Registration(pd, BufferUtil.address(bytes), length, access, false, budget, resources);
            budget.countArena(pd.device(), length);
            return new ArenaMemory(bytes, registration, budget, pd.device());
        } catch (RdmaException | OutOfMemoryError e) {
            Tasks.LOG.log(Level.DEBUG, "long messages travel in fragments, as there is no arena", e);
            if (bytes != null) {
                SharedMemory.discard(bytes);
            }
            return null;
        }
    }

    public UnsafeBuffer view() {
        return new UnsafeBuffer(bytes);
    }

    public Registration registration() {
        return registration;
    }

    /** No request and no memory window may refer to it any more. */
    public void close() {
        budget.countArena(device, -bytes.capacity());
        registration.close();
        SharedMemory.discard(bytes);
    }
}
