package io.verbflux.core.internal.verbs;

import io.verbflux.core.internal.jni.NativeMapping;
import java.nio.ByteBuffer;
import org.agrona.BitUtil;
import org.agrona.BufferUtil;

/**
 * Cuts slabs out of ranges that the kernel is asked to back with huge pages, for which a card needs fewer translations.
 * They are the JDK's direct buffers: a cleaner of verbflux's own would keep its class loader for as long as a static
 * field leads to a slab. One thread calls.
 */
public final class HugePages {
    public static final int PAGE_BYTES = 2 << 20;

    /** Ranges double up to this, since each takes one huge page more of the JVM's limit to find an aligned start. */
    private static final int USUAL_RANGE_BYTES = 16 << 20;

    private ByteBuffer range = ByteBuffer.allocate(0);
    private int usedBytes;

    /** Zeroed memory that shares no ordinary page with any other. */
    ByteBuffer take(int bytes) {
        int wholePages = BitUtil.align(bytes, Registration.PAGE_BYTES);
        if (wholePages > range.capacity() - usedBytes) {
            int doubled = 2 * Math.min(range.capacity(), USUAL_RANGE_BYTES / 2);
            range = Slabs.allocateUntouched(Math.max(doubled, BitUtil.align(wholePages, PAGE_BYTES)), PAGE_BYTES);
            NativeMapping.askForHugePages(BufferUtil.address(range), range.capacity());
            usedBytes = 0;
        }
        usedBytes += wholePages;
        return range.slice(usedBytes - wholePages, bytes);
    }
}
