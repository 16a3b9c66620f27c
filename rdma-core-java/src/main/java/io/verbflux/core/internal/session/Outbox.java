package io.verbflux.core.internal.session;

import static io.verbflux.core.internal.wire.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.wire.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One lane's encoded messages that wait for credit, already packed as frames' payloads.
 *
 * <p>The loop appends to {@code own} without any atomic instruction. Other threads append to {@code shared} under a
 * lock. The loop moves those behind its own before it appends, so the order is the order of emission. Chunks never
 * pass to another connection, so bytes that an encoder skips show a peer nothing but its own earlier messages.
 */
final class Outbox {
    static final int SEALED = -1;

    /** Up to here, {@code trySend} takes messages that the peer has no room for yet. */
    private static final int TRY_SEND_BYTES = 64 * 1024;

    private static final int KEPT_FRAMES = 32;
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final AtomicLong IDS = new AtomicLong();

    private final long id = IDS.incrementAndGet();
    private final Host host;
    private final int payloadBytes;
    private final int maxMessageBytes;

    private final EncodeGuard guard = new EncodeGuard();
    private final ChunkList own = new ChunkList();
    private final ChunkList incoming = new ChunkList();
    private long appendedBytes;
    private long framedBytes;
    private long sentMessages;
    private long sentBytes;

    private final SpinLock lock = new SpinLock();
    private final ChunkList shared = new ChunkList();
    private final ChunkPool pool;
    private volatile boolean hasShared;
    private final AtomicInteger encodings = new AtomicInteger();
    private boolean cleared;
    private volatile boolean sealed;
    private volatile long heldBytes;

    Outbox(Host host, int payloadBytes, int maxMessageBytes) {
        this.host = host;
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
        this.pool = new ChunkPool(payloadBytes, KEPT_FRAMES);
    }

    /** Any thread may call. */
    boolean hasRoom() {
        return heldBytes < TRY_SEND_BYTES;
    }

    /** Takes no more messages, but for those that are being encoded. Any thread may call. */
    void seal() {
        sealed = true;
    }

    /** Encodes and keeps a message, and returns its length or {@link #SEALED}. Any thread may call. */
    <T> int append(T value, Encoder<? super T> encoder) {
        if (sealed) {
            return SEALED;
        }
        int maxLength = EncodeGuard.maxLength(value, encoder);
        if (maxLength > payloadBytes - LENGTH_PREFIX_BYTES || !host.inLoop()) {
            return appendShared(value, encoder, maxLength);
        }
        guard.checkNotNested();
        absorb();
        Chunk chunk = own.last();
        if (chunk == null || !fits(chunk, LENGTH_PREFIX_BYTES + maxLength)) {
            chunk = addOwnChunk();
        }
        int at = chunk.end;
        int length = guard.encode(value, encoder, maxLength, maxMessageBytes, chunk.bytes, at + LENGTH_PREFIX_BYTES);
        INT.set(chunk.bytes, at, length);
        chunk.end = at + LENGTH_PREFIX_BYTES + length;
        chunk.messages++;
        if (appendedBytes == framedBytes) {
            host.wake();
        }
        appendedBytes += LENGTH_PREFIX_BYTES + length;
        return length;
    }

    private boolean fits(Chunk chunk, int bytes) {
        return !chunk.fragmented && bytes <= payloadBytes - chunk.end;
    }

    private Chunk addOwnChunk() {
        lock.lock();
        try {
            return addChunk(own);
        } finally {
            lock.unlock();
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // under the lock
    private Chunk addChunk(ChunkList list) {
        Chunk chunk = pool.takeFrame(false);
        list.add(chunk);
        heldBytes += payloadBytes;
        return chunk;
    }

    private <T> int appendShared(T value, Encoder<? super T> encoder, int maxLength) {
        // Counted before the seal is read, so that either this thread sees the seal or the loop waits for this message.
        encodings.incrementAndGet();
        try {
            return sealed ? SEALED : encodeShared(value, encoder, maxLength);
        } finally {
            encodings.decrementAndGet();
            if (sealed) {
                host.wake();
            }
        }
    }

    private <T> int encodeShared(T value, Encoder<? super T> encoder, int maxLength) {
        Scratch scratch = Scratch.ofThisThread();
        scratch.guard.checkNotNested();
        int room = Math.min(maxLength, maxMessageBytes);
        if (room <= payloadBytes - LENGTH_PREFIX_BYTES) {
            byte[] bytes = scratch.borrow(id, room);
            return publish(bytes, scratch.guard.encode(value, encoder, maxLength, maxMessageBytes, bytes, 0), null);
        }
        lock.lock();
        Chunk chunk = pool.pollLong(room);
        lock.unlock();
        chunk = chunk != null ? chunk : pool.newLong(room);
        try {
            chunk.end = scratch.guard.encode(value, encoder, maxLength, maxMessageBytes, chunk.bytes, 0);
        } finally {
            scratch.guard.forget();
        }
        return publish(chunk.bytes, chunk.end, chunk);
    }

    /** {@code holder} is the long chunk that the message is in, if it is in one. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // under the lock
    private int publish(byte[] message, int length, @Nullable Chunk holder) {
        boolean first;
        lock.lock();
        try {
            if (cleared) {
                return SEALED;
            }
            if (holder != null && length > payloadBytes - LENGTH_PREFIX_BYTES) {
                shared.add(holder);
                heldBytes += length;
            } else {
                Chunk chunk = shared.last();
                chunk = chunk != null && fits(chunk, LENGTH_PREFIX_BYTES + length) ? chunk : addChunk(shared);
                INT.set(chunk.bytes, chunk.end, length);
                System.arraycopy(message, 0, chunk.bytes, chunk.end + LENGTH_PREFIX_BYTES, length);
                chunk.end += LENGTH_PREFIX_BYTES + length;
                chunk.messages++;
                if (holder != null) {
                    pool.give(holder);
                }
            }
            first = !hasShared;
            if (first) {
                hasShared = true;
            }
        } finally {
            lock.unlock();
        }
        if (first) {
            host.wake();
        }
        return length;
    }

    /** Takes over what other threads appended. From here on, only the loop may call. */
    void absorb() {
        if (!hasShared) {
            return;
        }
        lock.lock();
        incoming.takeAll(shared);
        hasShared = false;
        lock.unlock();
        for (Chunk chunk; (chunk = incoming.poll()) != null; ) {
            appendedBytes += chunk.end;
            Chunk last = own.last();
            if (last != null && !chunk.fragmented && fits(last, chunk.end)) {
                System.arraycopy(chunk.bytes, 0, last.bytes, last.end, chunk.end);
                last.end += chunk.end;
                last.messages += chunk.messages;
                recycle(chunk);
            } else {
                own.add(chunk);
            }
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // under the lock
    private void recycle(Chunk chunk) {
        lock.lock();
        heldBytes -= chunk.fragmented ? chunk.end : payloadBytes;
        pool.give(chunk);
        lock.unlock();
    }

    /** The position after the last absorbed message. */
    long appendedBytes() {
        return appendedBytes;
    }

    /** The position up to which messages have gone into frames. */
    long framedBytes() {
        return framedBytes;
    }

    boolean isEmpty() {
        return appendedBytes == framedBytes && !hasShared;
    }

    /** Whether nothing waits, and nothing that was begun before a seal is still to come. */
    boolean isSettled() {
        return (!sealed || cleared || encodings.get() == 0) && isEmpty();
    }

    /** The chunk that the next frame comes from. The outbox must not be empty. */
    Chunk next() {
        Chunk chunk = Objects.requireNonNull(own.first());
        while (chunk.end == 0) {
            own.poll();
            recycle(chunk);
            chunk = Objects.requireNonNull(own.first());
        }
        return chunk;
    }

    /** Copies one frame's payload from {@link #next()}, and returns its length. */
    int copyTo(UnsafeBuffer frame, Chunk chunk) {
        int length = Math.min(payloadBytes, chunk.end - chunk.start);
        frame.putBytes(HEADER_BYTES, chunk.bytes, chunk.start, length);
        sentMessages += chunk.fragmented && chunk.start + length == chunk.end ? 1 : chunk.messages;
        sentBytes += length - (long) LENGTH_PREFIX_BYTES * chunk.messages;
        consume(chunk, length);
        return length;
    }

    /** Copies the next message, bare and whole, and returns its length. The outbox must not be empty. */
    int copyMessageTo(UnsafeBuffer buffer) {
        Chunk chunk = next();
        int prefixBytes = chunk.fragmented ? 0 : LENGTH_PREFIX_BYTES;
        int length = chunk.fragmented ? chunk.end : (int) INT.get(chunk.bytes, chunk.start);
        buffer.putBytes(0, chunk.bytes, chunk.start + prefixBytes, length);
        sentMessages++;
        sentBytes += length;
        consume(chunk, prefixBytes + length);
        return length;
    }

    private void consume(Chunk chunk, int bytes) {
        framedBytes += bytes;
        chunk.start += bytes;
        if (chunk.start < chunk.end) {
            return;
        }
        if (chunk.next == null && !chunk.fragmented) {
            chunk.reset(false); // the last one stays, so that a ping-pong takes no lock
        } else {
            own.poll();
            recycle(chunk);
        }
    }

    void sample(Sample sample) {
        sample.add(Counter.MESSAGES_SENT, sentMessages);
        sample.add(Counter.BYTES_SENT, sentBytes);
    }

    /** Drops what was not sent. The outbox must be sealed. */
    void clear() {
        lock.lock();
        cleared = true;
        lock.unlock();
        absorb();
        own.clear();
        appendedBytes = framedBytes;
    }

    void trimIfUnused() {
        lock.lock();
        pool.trimIfUnused();
        lock.unlock();
    }
}
