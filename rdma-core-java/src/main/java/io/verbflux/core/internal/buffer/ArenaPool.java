package io.verbflux.core.internal.buffer;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A few arenas, which are opened as long messages need them and closed when they fall idle. Registering takes long, and
 * pinned memory may never come, so nobody waits: a message that finds no room travels in fragments. Any thread may call.
 */
public final class ArenaPool {
    /** Registers memory. */
    @FunctionalInterface
    public interface Source {
        /** Calls {@code done} later and on any thread, with null if there is no such memory, or never once closing. */
        void open(int bytes, Consumer<@Nullable Arena> done);
    }

    private static final int MAX_ARENAS = 4;
    private static final int MIN_ARENA_BYTES = 256 << 10;
    private static final int MAX_ARENA_BYTES = 1 << 30;
    private static final int PAGE_BYTES = 4096;

    private final Source source;
    private final Quota pooled;
    private final long keptFreeBytes;
    private final List<Arena> arenas = new ArrayList<>(0);

    /** What the arenas take, with one that is being opened. */
    private long chargedBytes;

    private boolean isOpening;
    private boolean closed;

    /** Whether a buffer was refused since the last arena came. */
    private boolean isShort;

    /** Halves with each arena that is refused, until the next trim. */
    private long ceilingBytes = MAX_ARENA_BYTES;

    private ArenaPool(Source source, Quota pooled, long keptFreeBytes) {
        this.source = source;
        this.pooled = pooled;
        this.keptFreeBytes = keptFreeBytes;
    }

    /** For one connection's outgoing messages. Stalled peers keep theirs, so these leave room for the other kind. */
    public static ArenaPool forSending(Source source, BufferBudget budget) {
        return new ArenaPool(source, budget.pooled(), budget.pooled().capacityBytes() / 4);
    }

    /** For the messages that one loop pulls. */
    public static ArenaPool forPulling(Source source, BufferBudget budget) {
        return new ArenaPool(source, budget.pooled(), 0);
    }

    /** The buffer goes back through {@link BufferPool#give}. */
    public synchronized @Nullable Buffer tryTake(int bytes) {
        for (int i = 0; i < arenas.size(); i++) {
            Buffer buffer = arenas.get(i).tryTake(bytes);
            if (buffer != null) {
                return buffer;
            }
        }
        isShort = true;
        return null;
    }

    /** If a buffer was refused, begins to open an arena for two of that length, or twice what there is. */
    public synchronized void growFor(int bytes) {
        long leastBytes = Arena.aligned(bytes);
        if (!isShort || isOpening || closed || leastBytes > ceilingBytes) {
            return;
        }
        closeIf(arena -> arena.memory().capacity() < bytes && arena.isEmpty());
        long wantedBytes = Math.max(Math.max(2 * leastBytes, 2 * chargedBytes), MIN_ARENA_BYTES);
        int arenaBytes = (int) ((Math.min(wantedBytes, ceilingBytes) + PAGE_BYTES - 1) & -PAGE_BYTES);
        if (arenas.size() == MAX_ARENAS || !pooled.tryTake(arenaBytes, keptFreeBytes)) {
            ceilingBytes = Math.min(ceilingBytes, arenaBytes) / 2;
            return;
        }
        chargedBytes += arenaBytes;
        isOpening = true;
        source.open(arenaBytes, arena -> onOpened(arena, arenaBytes));
    }

    private synchronized void onOpened(@Nullable Arena arena, int bytes) {
        isOpening = false;
        if (closed) {
            if (arena != null) {
                arena.close();
            }
        } else if (arena == null) {
            ceilingBytes = Math.min(ceilingBytes, bytes) / 2;
            refund(bytes);
        } else {
            arenas.add(arena);
            isShort = false;
        }
    }

    /** Closes the arenas that were not used since the last call. Returns whether any is left. */
    public synchronized boolean trim() {
        ceilingBytes = MAX_ARENA_BYTES;
        closeIf(Arena::checkIdle);
        return chargedBytes != 0;
    }

    /** The device must be done with every buffer. */
    public synchronized void close() {
        closed = true;
        closeIf(arena -> true);
        refund(chargedBytes);
    }

    private void closeIf(Predicate<Arena> condition) {
        for (int i = arenas.size() - 1; i >= 0; i--) {
            if (condition.test(arenas.get(i))) {
                Arena arena = arenas.remove(i);
                refund(arena.memory().capacity());
                arena.close();
            }
        }
    }

    private void refund(long bytes) {
        chargedBytes -= bytes;
        pooled.giveBack(bytes);
    }
}
