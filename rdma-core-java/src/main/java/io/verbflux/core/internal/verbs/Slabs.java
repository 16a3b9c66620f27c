package io.verbflux.core.internal.verbs;

import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.jni.NativeMapping;
import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.os.Errors;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Makes slabs. Their memory is the garbage collector's, so a flyweight that outlives its message reads wrong bytes but
 * cannot crash the JVM. Some is kept unpinned for reuse, or churn would pile it up between collections. Only the
 * control thread calls.
 */
public final class Slabs {
    private static final long MAX_KEPT_BYTES = 32 << 20;

    private final PinnedBudget budget;
    private final Resources resources;
    private final Map<Integer, ArrayDeque<UnsafeBuffer>> keptBySize = new HashMap<>();
    private final HugePages hugePages = new HugePages();
    private long keptBytes;

    public Slabs(PinnedBudget budget, Resources resources) {
        this.budget = budget;
        this.resources = resources;
    }

    public Slab open(Pd pd, int bytes) {
        int access = NativeVerbs.ACCESS_LOCAL_WRITE
                | (pd.device().readsThroughMemoryWindow() ? NativeVerbs.ACCESS_WINDOW_BIND : 0);
        UnsafeBuffer memory = take(bytes, pd.device());
        try {
            return new Slab(
                    memory, new Registration(pd, memory.addressOffset(), bytes, access, false, budget, resources));
        } catch (RuntimeException e) {
            keep(memory);
            throw e;
        }
    }

    /** No request may refer to it any more. */
    public void close(Slab slab) {
        if (slab.registration().close()) {
            keep(slab.memory());
        }
    }

    private UnsafeBuffer take(int bytes, VerbsDevice device) {
        UnsafeBuffer kept = kept(bytes).poll();
        if (kept != null) {
            keptBytes -= bytes;
            return kept;
        }
        if (device.pinsMemory()) {
            return new UnsafeBuffer(hugePages.take(bytes));
        }
        // Most buffers only stand behind the credits of idle peers, and are never written.
        return new UnsafeBuffer(allocateUntouched(bytes, Registration.PAGE_BYTES));
    }

    /** Zeroed memory that takes no page until it is written. */
    static ByteBuffer allocateUntouched(int bytes, int alignment) {
        try {
            ByteBuffer whole = ByteBuffer.allocateDirect(bytes + alignment);
            NativeMapping.releaseZeroedPages(BufferUtil.address(whole), whole.capacity());
            return whole.slice((int) (-BufferUtil.address(whole) & (alignment - 1)), bytes);
        } catch (OutOfMemoryError e) {
            throw new ResourceLimitException(
                    "cannot allocate " + Errors.size(bytes) + " of buffers: " + e.getMessage()
                            + ". Raise -XX:MaxDirectMemorySize.",
                    e);
        }
    }

    private void keep(UnsafeBuffer memory) {
        if (keptBytes + memory.capacity() <= MAX_KEPT_BYTES) {
            keptBytes += memory.capacity();
            kept(memory.capacity()).push(memory);
        } else {
            // The collector may be slow to come.
            try {
                NativeMapping.releaseZeroedPages(memory.addressOffset(), memory.capacity());
            } finally {
                Reference.reachabilityFence(memory);
            }
        }
    }

    private ArrayDeque<UnsafeBuffer> kept(int bytes) {
        return keptBySize.computeIfAbsent(bytes, size -> new ArrayDeque<>());
    }
}
