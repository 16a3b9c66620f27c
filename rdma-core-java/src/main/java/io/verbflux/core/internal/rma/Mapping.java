package io.verbflux.core.internal.rma;

import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.jni.NativeMapping;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.verbs.HugePages;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Zeroed pages of our own. They are unmapped after the last holder: this object, until it is released or unreachable,
 * and each root buffer, which the JDK keeps reachable from all its slices. The region's lock guards it.
 */
final class Mapping implements Backing {
    /** With the JDK's own thread: one that is made here would keep this class's loader from being collected. */
    private static final Cleaner CLEANER = Cleaner.create();

    /** Must not refer to a holder. */
    private record Pages(long address, long bytes, AtomicInteger holders) {
        Cleaner.Cleanable holdFor(Object holder) {
            holders.incrementAndGet();
            return CLEANER.register(holder, () -> {
                if (holders.decrementAndGet() == 0) {
                    NativeMapping.unmap(address, bytes);
                }
            });
        }
    }

    private final Pages pages;
    private final Cleaner.Cleanable ownHold;
    private @Nullable ByteBuffer whole;

    Mapping(long bytes) {
        if (bytes < 1) {
            throw new IllegalArgumentException("cannot allocate " + bytes + " bytes: a region has at least 1.");
        }
        long address = NativeMapping.map(bytes);
        if (address < 0) {
            throw new ResourceLimitException("cannot allocate " + Errors.size(bytes) + ": "
                    + NativeOs.describe((int) -address) + ". Ask for less, or check `free` and `ulimit -v`.");
        }
        if (bytes >= HugePages.PAGE_BYTES) {
            NativeMapping.askForHugePages(address, bytes);
        }
        pages = new Pages(address, bytes, new AtomicInteger());
        ownHold = pages.holdFor(this);
    }

    @Override
    public long address() {
        return pages.address();
    }

    @Override
    public long size() {
        return pages.bytes();
    }

    @Override
    public boolean isReadOnly() {
        return false;
    }

    @Override
    public ByteBuffer view(long offset, int length) {
        if (size() > Integer.MAX_VALUE) {
            return newRoot(offset, length);
        }
        if (whole == null) {
            whole = newRoot(0, (int) size());
        }
        return whole.slice((int) offset, length);
    }

    private ByteBuffer newRoot(long offset, int length) {
        try {
            ByteBuffer root = NativeMapping.view(address() + offset, length);
            pages.holdFor(root);
            return root;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** The collector knows nothing of these pages and may be slow to find the views, so the kernel need not wait. */
    @Override
    public void release() {
        whole = null;
        if (pages.holders().get() > 1) {
            NativeMapping.abandonPages(address(), size());
        }
        ownHold.clean();
    }
}
