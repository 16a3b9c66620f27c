package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Chunk;
import io.verbflux.core.internal.buffer.ChunkPool;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One stream's encoded messages that wait for credit, already packed as frames' payloads: closed chunks, and behind
 * them the open frame. Only the loop calls, unless a method says otherwise.
 *
 * <p>The loop appends to the open frame without any atomic instruction. Other threads append to the {@link
 * ConcurrentOutboundBuffer}. The loop moves those messages behind its own before it appends, so the order is the order
 * of emission. A chunk is wiped before it passes to another stream, so bytes that an encoder skips show a peer nothing
 * but its own earlier messages.
 */
final class OutboundBuffer {
    static final int SEALED = -1;

    /** Up to here, {@code trySend} takes messages that the peer has no room for yet. */
    private static final int TRY_SEND_BYTES = 64 * 1024;

    private static final AtomicLong IDS = new AtomicLong();

    /** For callers to keep, so that most messages need not come through this object. */
    final OpenFrame open;

    private final long id = IDS.incrementAndGet();
    private final Host host;
    private final SendStream stream;
    private final ChunkPool pool;
    private final ConcurrentOutboundBuffer concurrent;
    private final int payloadBytes;

    private final ChunkList closed = new ChunkList();
    private final ChunkList incoming = new ChunkList();

    /** The memory of the chunks from {@code pool}. Other threads read it. */
    private final AtomicLong borrowedBytes = new AtomicLong();

    private final AtomicLong coveredBytes = new AtomicLong();

    /** The position at which the open frame starts. */
    private long openAt;

    private long framedBytes;
    private long sentMessages;
    private long sentBytes;

    /** {@code pool} may serve all streams of the loop, so that many of them work in the same few cached chunks. */
    OutboundBuffer(Host host, SendStream stream, ChunkPool pool, int payloadBytes, int maxMessageBytes) {
        this.host = host;
        this.stream = stream;
        this.pool = pool;
        this.payloadBytes = payloadBytes;
        this.open = new OpenFrame(payloadBytes, maxMessageBytes);
        this.concurrent = new ConcurrentOutboundBuffer(id, host, open, payloadBytes, maxMessageBytes);
    }

    /** Any thread may call. */
    boolean hasRoom() {
        return borrowedBytes.getAcquire() + concurrent.heldBytes() < TRY_SEND_BYTES;
    }

    /** Whether the peer's window had room, after the last frame, for all that waits now. Any thread may call. */
    boolean isCovered() {
        return borrowedBytes.getAcquire() + concurrent.framedBytesAtMost() <= coveredBytes.getAcquire();
    }

    /** The window has room for this many frames. */
    void cover(int frames) {
        long bytes = (long) Math.min(frames, ConcurrentOutboundBuffer.COVERED_FRAMES) * payloadBytes;
        if (coveredBytes.getPlain() != bytes) {
            coveredBytes.setRelease(bytes);
        }
    }

    /** Takes no more messages, but for those that are being encoded. Any thread may call. */
    void seal() {
        concurrent.seal();
    }

    /** Encodes and keeps a message, and returns its length or {@link #SEALED}. Any thread may call. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        OpenFrame frame = open;
        if (!frame.takes(maxLength)) {
            if (maxLength > payloadBytes - LENGTH_PREFIX_BYTES || !host.inLoop()) {
                return concurrent.append(value, encoder, maxLength);
            }
            if (concurrent.isSealed()) {
                return SEALED;
            }
            makeRoom(maxLength);
        }
        // Behind waiting frames, a pump would find the stream as stalled as the last one left it.
        if (frame.end() == 0 && closed.isEmpty()) {
            stream.wake();
        }
        return frame.append(value, encoder, maxLength);
    }

    private void makeRoom(int maxLength) {
        open.checkNotNested();
        absorb();
        if (!open.fits(maxLength) && closed.isEmpty() && open.end() > payloadBytes / 2) {
            stream.onFrameFull();
        }
        if (!open.fits(maxLength)) {
            borrowedBytes.setRelease(borrowedBytes.getPlain() + payloadBytes);
            switchTo(pool.lendFrame(id));
        }
        open.claim();
    }

    private void switchTo(@Nullable Chunk next) {
        Chunk last = open.peek();
        openAt += open.end();
        open.switchTo(next);
        if (last != null && last.end != 0 && !tryJoin(last)) {
            closed.add(last);
        } else if (last != null) {
            recycle(last);
        }
    }

    /**
     * A frame closes early if the next message asks for more room than it may need. Such frames are packed together.
     */
    private boolean tryJoin(Chunk frame) {
        Chunk before = closed.last();
        if (before == null || before.fragmented || frame.end - frame.start > payloadBytes - before.end) {
            return false;
        }
        before.addAll(frame);
        return true;
    }

    /** Takes over what other threads appended. */
    void absorb() {
        if (!concurrent.hasChunks()) {
            return;
        }
        concurrent.drainTo(incoming);
        for (Chunk chunk; (chunk = incoming.poll()) != null; ) {
            if (chunk.fragmented) {
                switchTo(null);
                closed.add(chunk);
                openAt += chunk.end;
            } else if (open.end() != 0 && open.tryAppendAll(chunk)) {
                recycle(chunk);
            } else {
                switchTo(chunk);
            }
        }
    }

    private void recycle(Chunk chunk) {
        if (chunk.borrowerId == id) {
            borrowedBytes.setRelease(borrowedBytes.getPlain() - payloadBytes);
            pool.give(chunk);
        } else {
            concurrent.recycle(chunk);
        }
    }

    /** The position after the last absorbed message. */
    long appendedBytes() {
        return openAt + open.end();
    }

    /** The position up to which messages have gone into frames. */
    long framedBytes() {
        return framedBytes;
    }

    long sentMessages() {
        return sentMessages;
    }

    /** What is absorbed and not yet framed. */
    long waitingBytes() {
        return appendedBytes() - framedBytes;
    }

    boolean isEmpty() {
        return waitingBytes() == 0 && !concurrent.hasChunks();
    }

    /** Whether nothing waits, and nothing that was begun before a seal is still to come. */
    boolean isSettled() {
        return !concurrent.isAwaited() && isEmpty();
    }

    /** The chunk that the next frame comes from. The outbound buffer must not be empty. */
    Chunk next() {
        Chunk first = closed.first();
        return first != null ? first : Objects.requireNonNull(open.peek());
    }

    /** Copies one frame's payload from {@link #next()}, and returns its length. */
    int copyTo(UnsafeBuffer frame, Chunk chunk) {
        int length = Math.min(payloadBytes, chunk.end - chunk.start);
        chunk.copyTo(frame, HEADER_BYTES, length);
        sentMessages += chunk.fragmented && chunk.start + length == chunk.end ? 1 : chunk.messages;
        sentBytes += length - (long) LENGTH_PREFIX_BYTES * chunk.messages;
        consume(chunk, length);
        return length;
    }

    /** Copies the next message, bare and whole, and returns its length. The outbound buffer must not be empty. */
    int copyMessageTo(UnsafeBuffer buffer) {
        Chunk chunk = next();
        int prefixBytes = chunk.fragmented ? 0 : LENGTH_PREFIX_BYTES;
        int length = chunk.fragmented ? chunk.end : Chunk.lengthAt(chunk.bytes, chunk.start);
        buffer.putBytes(0, chunk.bytes, chunk.start + prefixBytes, length);
        sentMessages++;
        sentBytes += length;
        consume(chunk, prefixBytes + length);
        return length;
    }

    private void consume(Chunk chunk, int bytes) {
        framedBytes += bytes;
        if (chunk.start + bytes < chunk.end) {
            chunk.start += bytes;
        } else if (closed.poll() != null) {
            recycle(chunk);
        } else {
            chunk.start = 0;
            openAt += chunk.end;
            open.rewind();
        }
    }

    void sample(Sample sample) {
        sample.add(Counter.MESSAGES_SENT, sentMessages);
        sample.add(Counter.BYTES_SENT, sentBytes);
    }

    /** Drops what was not sent. The outbound buffer must be sealed. */
    void clear() {
        concurrent.refuseAll();
        absorb();
        open.switchTo(null);
        closed.clear();
        openAt = framedBytes;
    }

    void trimIfUnused() {
        concurrent.trimIfUnused();
    }
}
