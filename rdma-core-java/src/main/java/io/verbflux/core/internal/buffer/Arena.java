package io.verbflux.core.internal.buffer;

import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory that is cut into buffers for long messages. The lowest gap is used first, as it is the likeliest to
 * be in the cache. Any thread may call.
 */
public final class Arena {
    private static final int ALIGNMENT_BYTES = 128;

    private final UnsafeBuffer memory;
    private final int key;
    private final Runnable close;
    private final BufferList unused = new BufferList();

    /** The buffers that are out, by address. */
    private @Nullable Buffer lowest;

    private boolean isRecent = true;

    /**
     * Makes an arena of all of that memory.
     *
     * @param key what a request names it by: the peer's request for a sender's arena, and else this end's
     * @param close gives the memory back, and may be run on any thread
     */
    public Arena(UnsafeBuffer memory, int key, Runnable close) {
        this.memory = memory;
        this.key = key;
        this.close = close;
    }

    /** The room that a buffer of that length takes. */
    static long aligned(int bytes) {
        return (bytes + ALIGNMENT_BYTES - 1L) & -ALIGNMENT_BYTES;
    }

    UnsafeBuffer memory() {
        return memory;
    }

    int key() {
        return key;
    }

    synchronized @Nullable Buffer tryTake(int bytes) {
        Buffer before = null;
        Buffer after = lowest;
        long offset = 0;
        while (after != null && offsetOf(after) - offset < bytes) {
            offset = offsetOf(after) + aligned(after.capacityBytes());
            before = after;
            after = after.nextInArena;
        }
        if (memory.capacity() - offset < bytes) {
            return null;
        }
        Buffer buffer = unused.poll();
        buffer = buffer != null ? buffer.reset() : new Buffer(this);
        buffer.memory.wrap(memory, (int) offset, bytes);
        buffer.nextInArena = after;
        link(before, buffer);
        isRecent = true;
        return buffer;
    }

    synchronized void free(Buffer buffer) {
        Buffer before = null;
        for (Buffer other = lowest; other != null && other != buffer; other = other.nextInArena) {
            before = other;
        }
        link(before, buffer.nextInArena);
        unused.addFirst(buffer);
    }

    private void link(@Nullable Buffer before, @Nullable Buffer after) {
        if (before == null) {
            lowest = after;
        } else {
            before.nextInArena = after;
        }
    }

    private long offsetOf(Buffer buffer) {
        return buffer.memory.addressOffset() - memory.addressOffset();
    }

    synchronized boolean isEmpty() {
        return lowest == null;
    }

    /** Whether it is empty, and no buffer was taken since the last call. */
    synchronized boolean checkIdle() {
        boolean idle = lowest == null && !isRecent;
        isRecent = false;
        return idle;
    }

    void close() {
        close.run();
    }
}
