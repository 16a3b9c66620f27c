package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Chunk;
import io.verbflux.core.internal.buffer.ChunkPool;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where an outbound buffer takes long messages, and all messages of threads other than the loop. Any thread may call.
 *
 * <p>No user code runs under this object's lock. A short message of a thread that is alone is encoded in its {@link
 * Place}. All others are encoded elsewhere, and then appended.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // under the lock
final class ConcurrentOutboundBuffer extends SpinLock {
    /** How far a publisher may get ahead of the loop, where the peer's window allows it. */
    static final int COVERED_FRAMES = 64;

    private static final int KEPT_FRAMES = COVERED_FRAMES + 16;

    private final long ownerId;
    private final Host host;
    private final OpenFrame frame;
    private final int payloadBytes;
    private final int maxMessageBytes;

    private final ChunkList chunks = new ChunkList();
    private final ChunkPool pool;
    private final Place place;
    private boolean cleared;

    /** How many threads are encoding. */
    private int encoding;

    private volatile boolean sealed;
    private volatile boolean hasChunks;
    private volatile long heldBytes;
    private volatile int heldLongMessages;

    ConcurrentOutboundBuffer(long ownerId, Host host, OpenFrame frame, int payloadBytes, int maxMessageBytes) {
        this.ownerId = ownerId;
        this.host = host;
        this.frame = frame;
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
        this.pool = new ChunkPool(payloadBytes, KEPT_FRAMES);
        this.place = new Place(pool);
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

    /** Returns the message's length, or {@link OutboundBuffer#SEALED}. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        int room = Math.min(maxLength, maxMessageBytes);
        byte[] bytes = null;
        int at = 0;
        lock();
        try {
            if (sealed) {
                return OutboundBuffer.SEALED;
            }
            if (place.isOffered(encoding == 0) && suitsPlace(room)) {
                Chunk chunk = chunkFor(room);
                bytes = chunk.bytes;
                at = chunk.end + LENGTH_PREFIX_BYTES;
                place.take();
            }
            encoding++;
        } finally {
            unlock();
        }
        int length = OutboundBuffer.SEALED;
        try {
            if (bytes == null) {
                length = encodeElsewhere(value, encoder, maxLength, room);
            } else {
                int encoded = place.encode(value, encoder, maxLength, maxMessageBytes, bytes, at);
                length = publish(bytes, at, encoded, null, true);
            }
            return length;
        } finally {
            if (length == OutboundBuffer.SEALED) {
                giveUp(bytes != null);
            }
        }
    }

    /** A message may be far shorter than its room, so that is no reason to leave much of the last chunk empty. */
    private boolean suitsPlace(int room) {
        int free = freeBytes();
        return room <= free || (free <= payloadBytes / 16 && room <= payloadBytes - LENGTH_PREFIX_BYTES);
    }

    /** The longest message that the last chunk has room for. It is negative if there is none. */
    private int freeBytes() {
        Chunk last = chunks.last();
        return last == null || last.fragmented ? -1 : payloadBytes - LENGTH_PREFIX_BYTES - last.end;
    }

    private void giveUp(boolean inPlace) {
        lock();
        endEncoding(inPlace);
        boolean awaited = sealed;
        unlock();
        if (awaited) {
            host.wake();
        }
    }

    private <T> int encodeElsewhere(T value, Encoder<? super T> encoder, int maxLength, int room) {
        Scratch scratch = Scratch.ofThisThread();
        scratch.checkNotNested();
        if (room > payloadBytes - LENGTH_PREFIX_BYTES) {
            return encodeLong(scratch, value, encoder, maxLength, room);
        }
        byte[] bytes = scratch.borrow(ownerId, room);
        return publish(bytes, 0, scratch.encode(value, encoder, maxLength, maxMessageBytes, bytes, 0), null, false);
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
        return publish(chunk.bytes, 0, chunk.end, chunk, false);
    }

    /** {@code holder} is the long chunk that the message is in, if it is in one. */
    private int publish(byte[] message, int offset, int length, @Nullable Chunk holder, boolean inPlace) {
        boolean first;
        lock();
        try {
            if (cleared) {
                return OutboundBuffer.SEALED;
            }
            if (inPlace && place.isInChunk()) {
                Objects.requireNonNull(chunks.last()).addMessage(length);
            } else {
                addFromElsewhere(message, offset, length, holder);
            }
            endEncoding(inPlace);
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

    private void endEncoding(boolean inPlace) {
        encoding--;
        if (inPlace) {
            place.leave();
        }
    }

    private void addFromElsewhere(byte[] message, int offset, int length, @Nullable Chunk holder) {
        place.clearOut(chunks.last());
        if (holder != null && length > payloadBytes - LENGTH_PREFIX_BYTES) {
            chunks.add(holder);
            heldBytes += length;
            heldLongMessages++;
            return;
        }
        Chunk chunk = chunkFor(length);
        System.arraycopy(message, offset, chunk.bytes, chunk.end + LENGTH_PREFIX_BYTES, length);
        chunk.addMessage(length);
        if (holder != null) {
            pool.give(holder);
        }
    }

    /** The last chunk, with room for a short message. */
    private Chunk chunkFor(int length) {
        Chunk last = chunks.last();
        if (last != null && length <= freeBytes()) {
            return last;
        }
        Chunk chunk = pool.takeFrame(false);
        if (last != null && length < payloadBytes / 4) {
            // This fetches all its lines from the loop's core at once. The lock would else wait for each in turn.
            Arrays.fill(chunk.bytes, (byte) 0);
        }
        chunks.add(chunk);
        heldBytes += payloadBytes;
        return chunk;
    }

    /** Moves all that was appended to the end of {@code to}. Each chunk must come back through {@link #recycle}. */
    void drainTo(ChunkList to) {
        lock();
        try {
            place.clearOut(chunks.last());
            to.takeAll(chunks);
            hasChunks = false;
            frame.divert(sealed);
        } finally {
            unlock();
        }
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
        boolean awaited = !cleared && encoding != 0;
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
        if (encoding == 0) {
            place.trim();
        }
        unlock();
    }
}
