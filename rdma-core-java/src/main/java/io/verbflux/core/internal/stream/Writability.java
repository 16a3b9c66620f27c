package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.BufferBudget;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Whether a stream has room for messages that no publisher is asked for, and the event that it has again. A writer that
 * was refused also gets a turn once all that waited then has left, so that sends which keep the stream full cannot starve
 * it.
 */
final class Writability {
    private static final long NO_TURN = -1;

    private final SendHost host;
    private final Framing framing;
    private final OutboundMemory memory;

    private volatile int highWaterBytes = 64 << 10;
    private volatile boolean wasRefused;
    private volatile int expectedBytes;
    private final AtomicBoolean hasTurn = new AtomicBoolean();
    private volatile @Nullable Runnable listener;

    /** The loop's: the position that the peer must reach. */
    private long turnAt = NO_TURN;

    Writability(SendHost host, Framing framing, OutboundMemory memory) {
        this.framing = framing;
        this.host = host;
        this.memory = memory;
    }

    /** Any thread may call. */
    void setListener(Runnable onWritable) {
        listener = onWritable;
    }

    /** Any thread may call. */
    void setHighWater(int bytes) {
        highWaterBytes = bytes;
    }

    /** Any thread may call. */
    void expect(int lengthBytes) {
        int bytes = lengthBytes > BufferBudget.SMALL_MESSAGE_BYTES ? lengthBytes : 0;
        if (expectedBytes != bytes) {
            expectedBytes = bytes;
        }
    }

    /** Any thread may call. */
    boolean holdsLessThanHighWater(int times) {
        return memory.holdsLessThan((long) times * highWaterBytes) && !isOverdrawn();
    }

    private boolean isOverdrawn() {
        return memory.account().isOverdrawn(expectedBytes);
    }

    /** Whether the peer's window has room for more than the stream holds. Any thread may call. */
    boolean isCovered() {
        return memory.holdsLessThan(framing.coveredBytes());
    }

    /** Whether one message may be written. If not, the listener will run. Any thread may call. */
    boolean tryAcquire() {
        if (!isOverdrawn()
                && (memory.holdsLessThan(highWaterBytes) || (hasTurn.get() && hasTurn.compareAndSet(true, false)))) {
            return true;
        }
        await();
        return false;
    }

    /** Any thread may call. */
    void await() {
        if (!wasRefused) {
            wasRefused = true;
            host.wake();
        }
    }

    boolean isAwaited() {
        return wasRefused;
    }

    /** The loop calls while it is awaited, with the position up to which messages have left. */
    void update(OutboundBuffer outbound, long leftMessages) {
        turnAt = turnAt == NO_TURN ? outbound.endPosition() : turnAt;
        boolean isLow = memory.holdsLessThan(highWaterBytes / 2);
        if ((isLow || leftMessages >= turnAt) && memory.account().mayTake(expectedBytes)) {
            turnAt = NO_TURN;
            hasTurn.set(!isLow);
            wasRefused = false;
            Runnable onWritable = listener;
            if (onWritable != null) {
                onWritable.run();
            }
        }
    }
}
