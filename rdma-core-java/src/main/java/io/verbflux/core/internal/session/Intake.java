package io.verbflux.core.internal.session;

import static io.verbflux.core.internal.wire.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Where an outbox takes long messages, and all messages of threads other than the loop. They are encoded first, and then
 * appended under this object's lock, so that no user code runs under it. Any thread may call.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // under the lock
final class Intake extends SpinLock {
    /** How far a publisher may get ahead of the loop, where the peer's window allows it. */
    static final int COVERED_FRAMES = 64;

    private static final int KEPT_FRAMES = COVERED_FRAMES + 16;
    private static final VarHandle BEGUN;

    static {
        try {
            BEGUN = MethodHandles.lookup().findVarHandle(Intake.class, "begun", int.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private final long ownerId;
    private final Host host;
    private final OpenFrame frame;
    private final int payloadBytes;
    private final int maxMessageBytes;

    private final ChunkList chunks = new ChunkList();
    private final ChunkPool pool;
    private boolean cleared;
    private int finished;

    @SuppressWarnings("UnusedVariable") // through BEGUN
    private volatile int begun;

    private volatile boolean sealed;
    private volatile boolean hasChunks;
    private volatile long heldBytes;
    private volatile int heldLongMessages;

    Intake(long ownerId, Host host, OpenFrame frame, int payloadBytes, int maxMessageBytes) {
        this.ownerId = ownerId;
        this.host = host;
        this.frame = frame;
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
        this.pool = new ChunkPool(payloadBytes, KEPT_FRAMES);
    }

    /** The memory of its chunks that have not come back yet. */
    long heldBytes() {
        return heldBytes;
    }

    /** As {@link #heldBytes}, and enough besides for the last frame of each long message to count as full. */
    long framedBytesAtMost() {
        return heldBytes + (long) heldLongMessages * payloadBytes;
    }

    boolean isSealed() {
        return sealed;
    }

    boolean hasChunks() {
        return hasChunks;
    }

    /** Takes no more messages, but for those that are being encoded. */
    void seal() {
        lock();
        sealed = true;
        frame.divert(true);
        unlock();
    }

    /** Returns the message's length, or {@link Outbox#SEALED}. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        // Counted before the seal is read, so that either this thread sees the seal or the loop waits for this message.
        int unused = (int) BEGUN.getAndAdd(this, 1);
        int length = Outbox.SEALED;
        try {
            length = sealed ? Outbox.SEALED : encode(value, encoder, maxLength);
            return length;
        } finally {
            if (length == Outbox.SEALED) {
                giveUp();
            }
        }
    }

    private void giveUp() {
        lock();
        finished++;
        boolean awaited = sealed;
        unlock();
        if (awaited) {
            host.wake();
        }
    }

    private <T> int encode(T value, Encoder<? super T> encoder, int maxLength) {
        Scratch scratch = Scratch.ofThisThread();
        scratch.checkNotNested();
        int room = Math.min(maxLength, maxMessageBytes);
        if (room > payloadBytes - LENGTH_PREFIX_BYTES) {
            return encodeLong(scratch, value, encoder, maxLength, room);
        }
        byte[] bytes = scratch.borrow(ownerId, room);
        return publish(bytes, scratch.encode(value, encoder, maxLength, maxMessageBytes, bytes, 0), null);
    }

    private <T> int encodeLong(Scratch scratch, T value, Encoder<? super T> encoder, int maxLength, int room) {
        lock();
        Chunk chunk = pool.pollLong(room);
        unlock();
        chunk = chunk != null ? chunk : pool.newLong(room);
        try {
            chunk.end = scratch.encode(value, encoder, maxLength, maxMessageBytes, chunk.bytes, 0);
        } finally {
            scratch.forget();
        }
        return publish(chunk.bytes, chunk.end, chunk);
    }

    /** {@code holder} is the long chunk that the message is in, if it is in one. */
    private int publish(byte[] message, int length, @Nullable Chunk holder) {
        boolean first;
        lock();
        try {
            if (cleared) {
                return Outbox.SEALED;
            }
            if (holder != null && length > payloadBytes - LENGTH_PREFIX_BYTES) {
                chunks.add(holder);
                heldBytes += length;
                heldLongMessages++;
            } else {
                pack(message, length);
                if (holder != null) {
                    pool.give(holder);
                }
            }
            finished++;
            first = !hasChunks;
            if (first) {
                hasChunks = true;
                frame.divert(true);
            }
        } finally {
            unlock();
        }
        if (first) {
            host.wake();
        }
        return length;
    }

    private void pack(byte[] message, int length) {
        Chunk chunk = chunks.last();
        if (chunk == null || chunk.fragmented || length > payloadBytes - LENGTH_PREFIX_BYTES - chunk.end) {
            chunk = pool.takeFrame(false);
            chunks.add(chunk);
            heldBytes += payloadBytes;
        }
        int at = chunk.end;
        chunk.end = at + LENGTH_PREFIX_BYTES + length;
        chunk.messages++;
        Chunk.putLength(chunk.bytes, at, length);
        System.arraycopy(message, 0, chunk.bytes, at + LENGTH_PREFIX_BYTES, length);
    }

    /** Moves all that was appended to the end of {@code to}. Each chunk must come back through {@link #recycle}. */
    void drainTo(ChunkList to) {
        lock();
        to.takeAll(chunks);
        hasChunks = false;
        frame.divert(sealed);
        unlock();
    }

    void recycle(Chunk chunk) {
        lock();
        heldBytes -= chunk.fragmented ? chunk.end : payloadBytes;
        if (chunk.fragmented) {
            heldLongMessages--;
        }
        pool.give(chunk);
        unlock();
    }

    /** Whether a message that was begun before the seal is still to come. If so, the host will be woken. */
    boolean isAwaited() {
        if (!sealed) {
            return false;
        }
        lock();
        boolean awaited = !cleared && begun != finished;
        unlock();
        return awaited;
    }

    /** Refuses even the messages that are being encoded. */
    void refuseAll() {
        lock();
        cleared = true;
        unlock();
    }

    void trimIfUnused() {
        lock();
        pool.trimIfUnused();
        unlock();
    }
}
