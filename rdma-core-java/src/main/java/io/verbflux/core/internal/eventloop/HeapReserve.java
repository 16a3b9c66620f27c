package io.verbflux.core.internal.eventloop;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Heap that the process sets aside, so that a runtime can still end its connections once the rest is full. */
final class HeapReserve {
    /**
     * At least half of a G1 region, as that collector can only allocate again when a whole one is free. And more than a survivor space
     * of the serial collector, a thirtieth of the heap: it first gives freed memory to what is there, and Java 25 allocates nothing there.
     */
    private static final int RESERVE_BYTES =
            (int) Math.min(Runtime.getRuntime().maxMemory() / 24 + (1 << 20), 16 << 20);

    private static final int ROOM_BYTES = 128 << 10;
    private static final long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long PATIENCE_NS = TimeUnit.SECONDS.toNanos(1);
    private static final int MAX_CAUSES = 8;

    private static volatile byte @Nullable [] reserve;

    @SuppressWarnings("UnusedVariable") // the store keeps the allocation from being optimized away
    private static volatile byte @Nullable [] sample;

    private HeapReserve() {}

    static void fill() {
        if (reserve == null) {
            reserve = new byte[RESERVE_BYTES];
        }
    }

    /** Frees the reserve, and waits until there is some room on the heap. Until then, it keeps running that task. */
    static void release(Runnable withoutRoom) {
        reserve = null;
        while (!hasRoom()) {
            withoutRoom.run();
            Backoff.sleep(RETRY_NS);
        }
    }

    /** Waits for a second at most, and keeps the reserve. Returns whether there is some room. */
    static boolean awaitRoom() {
        long deadlineNs = System.nanoTime() + PATIENCE_NS;
        while (!hasRoom()) {
            if (System.nanoTime() - deadlineNs > 0) {
                return false;
            }
            Backoff.sleep(RETRY_NS);
        }
        return true;
    }

    static boolean hasRoom() {
        try {
            sample = new byte[ROOM_BYTES];
            sample = null;
            return true;
        } catch (OutOfMemoryError e) {
            return false;
        }
    }

    /** The JVM wraps the error if it comes while a class is initialized or a lambda is linked. */
    static boolean isLackOfMemory(Throwable failure) {
        Throwable cause = failure;
        for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.getCause()) {
            if (cause instanceof OutOfMemoryError) {
                return true;
            }
        }
        return false;
    }
}
