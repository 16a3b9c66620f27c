package io.verbflux.core.internal.buffer;

import org.jspecify.annotations.Nullable;

/**
 * One loop's heap buffers. It keeps those that come back, as far as the budget allows, so that the steady state
 * allocates nothing. Whoever takes a buffer counts it against a budget of its own. Any thread may call.
 */
public final class BufferPool {
    /** For a buffer of which only bytes that were just written are ever shown. */
    public static final long NO_OWNER = 0;

    private static final int MAX_SEARCHED = 32;

    private final int frameBytes;
    private final Quota pooled;
    private final BufferList frames = new BufferList();
    private final BufferList longs = new BufferList();

    private long keptBytes;

    /** The most that was kept since the last trim, so that the steady state leaves the budget alone. */
    private long chargedBytes;

    private boolean closed;

    public BufferPool(int frameBytes, BufferBudget budget) {
        this.frameBytes = frameBytes;
        this.pooled = budget.pooled();
    }

    /** An encoder may skip bytes, so a buffer for an owner is wiped if anyone else has used it. */
    public Buffer takeFrame(long ownerId) {
        Buffer kept = pollFrame();
        return kept != null ? handOver(kept, ownerId) : fresh(frameBytes, false, ownerId);
    }

    /** As {@link #takeFrame}. The buffer has up to a quarter to spare, so that messages of about one length share it. */
    public Buffer takeLong(int bytes, long ownerId) {
        Buffer kept = pollLong(bytes);
        return kept != null ? handOver(kept, ownerId) : fresh(longCapacity(bytes), true, ownerId);
    }

    /** Rounds up to one of four sizes for each power of two. */
    static int longCapacity(int bytes) {
        long step = Math.max(64, Integer.highestOneBit(bytes) / 4);
        return (int) Math.max(bytes, Math.min((bytes + step - 1) / step * step, Integer.MAX_VALUE - 8));
    }

    private static Buffer fresh(int bytes, boolean isLong, long ownerId) {
        Buffer buffer = new Buffer(bytes, isLong);
        buffer.ownerId = ownerId;
        return buffer;
    }

    private static Buffer handOver(Buffer buffer, long ownerId) {
        if (ownerId != NO_OWNER && ownerId != buffer.ownerId) {
            buffer.wipe();
        }
        buffer.ownerId = ownerId;
        return buffer.reset();
    }

    private synchronized @Nullable Buffer pollFrame() {
        Buffer buffer = frames.poll();
        keptBytes -= buffer == null ? 0 : frameBytes;
        return buffer;
    }

    private synchronized @Nullable Buffer pollLong(int bytes) {
        int capacityBytes = longCapacity(bytes);
        Buffer before = null;
        Buffer buffer = longs.first();
        for (int searched = 0; buffer != null && searched < MAX_SEARCHED; searched++) {
            if (buffer.capacityBytes() == capacityBytes) {
                longs.remove(before, buffer);
                keptBytes -= capacityBytes;
                return buffer;
            }
            before = buffer;
            buffer = buffer.next;
        }
        return null;
    }

    /** Takes back a buffer of its own, or returns a registered one to its arena. */
    public void give(Buffer buffer) {
        if (buffer.arena != null) {
            buffer.arena.free(buffer);
        } else {
            keep(buffer);
        }
    }

    private synchronized void keep(Buffer buffer) {
        long lackingBytes = keptBytes + buffer.capacityBytes() - chargedBytes;
        if (lackingBytes > 0) {
            if (closed || !pooled.tryTake(lackingBytes, pooled.capacityBytes() / 2)) {
                return;
            }
            chargedBytes += lackingBytes;
        }
        keptBytes += buffer.capacityBytes();
        buffer.isRecent = true;
        (buffer.isLong ? longs : frames).addFirst(buffer);
    }

    /** Counts memory that only adds speed, if the budget has plenty. {@link #unreserve} must follow. */
    public boolean tryReserve(long bytes) {
        return pooled.tryTake(bytes, pooled.capacityBytes() / 4 * 3);
    }

    public void unreserve(long bytes) {
        pooled.giveBack(bytes);
    }

    /** Lets go of the buffers that were not used since the last call. */
    public synchronized void trim() {
        trim(frames);
        trim(longs);
        pooled.giveBack(chargedBytes - keptBytes);
        chargedBytes = keptBytes;
    }

    private void trim(BufferList list) {
        Buffer before = null;
        for (Buffer buffer = list.first(); buffer != null; buffer = buffer.next) {
            if (buffer.isRecent && !closed) {
                buffer.isRecent = false;
                before = buffer;
            } else {
                list.remove(before, buffer);
                keptBytes -= buffer.capacityBytes();
            }
        }
    }

    /** Keeps nothing from now on. Buffers can still be taken. */
    public synchronized void close() {
        closed = true;
        trim();
    }
}
