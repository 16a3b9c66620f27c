package io.verbflux.core.internal.multiplex;

import io.verbflux.core.Codecs;
import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.stream.ValueSource;
import java.util.ArrayDeque;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Asks a stream's publisher for values that the peer has forecast but not yet requested, and keeps them encoded until it
 * does. So a hot publisher finds demand while the peer's next request is on its way. Once a stream has one, the loop is
 * that stream's writer. The methods that are public are the publisher's, and serial.
 */
public final class Prefetcher {
    /** How many values of the latest length may wait, and the least room that this comes to. */
    private static final int VALUES = 128;

    private static final int MIN_BYTES = 32 << 10;

    /** About what the heap adds to a message. */
    private static final int OVERHEAD_BYTES = 24;

    private static final int DROPPED = -1;

    private final MultiplexedStream stream;
    private final Multiplexer multiplexer;
    private final SendBudget budget;
    private final ValueSource source;
    private final int firstRequest;

    // Guarded by this.
    private final ArrayDeque<byte[]> messages = new ArrayDeque<>();
    private long heldBytes;
    private int lastLength;

    /** How many values the publisher was asked for since the stream opened, and how many of them it still owes. */
    private long requested;

    private int owed;
    private boolean hasTakenAny;

    /** Whether the loop will come back by itself: it has a task, or waits for credit or room. */
    private boolean isDraining;

    private boolean isFinished;
    private boolean isDropped;

    Prefetcher(MultiplexedStream stream, Multiplexer multiplexer, ValueSource source, long requested, int lastLength) {
        this.stream = stream;
        this.multiplexer = multiplexer;
        this.budget = multiplexer.sendBudget();
        this.source = source;
        this.requested = requested;
        this.lastLength = lastLength;
        this.firstRequest = takeRequest(false);
    }

    /** Makes the first request. */
    public void start() {
        request(firstRequest);
        callForDrain();
    }

    /** Returns false if the stream takes no more. Throws what the encoder throws. */
    public <T> boolean offer(T value, Encoder<? super T> encoder) {
        int maxLength = BufferClaim.maxLength(value, encoder);
        int limitBytes = multiplexer.carrier(false).output.maxMessageBytes();
        multiplexer.checkOverdraft(maxLength);
        byte[] room = new byte[Math.min(maxLength, limitBytes)];
        int length = new BufferClaim().encode(value, encoder, maxLength, limitBytes, room);
        int count = add(length == room.length ? room : Arrays.copyOf(room, length));
        if (count == DROPPED) {
            return false;
        }
        callForDrain();
        request(count);
        return true;
    }

    /** No value follows. The source is told once all are written. */
    public void finish() {
        synchronized (this) {
            isFinished = true;
        }
        callForDrain();
    }

    /** Returns what to request next. Were that left to the loop, a hot publisher could emit again before it came. */
    private synchronized int add(byte[] message) {
        if (isDropped) {
            return DROPPED;
        } else if (owed == 0) {
            throw new IllegalStateException(
                    "a publisher emitted more values than were requested. Give it onBackpressureBuffer().");
        }
        owed--;
        hasTakenAny = true;
        lastLength = message.length;
        messages.add(message);
        count(message.length + OVERHEAD_BYTES);
        return takeRequest(false);
    }

    private void count(long bytes) {
        heldBytes += bytes;
        budget.addPrefetched(bytes);
    }

    private void callForDrain() {
        synchronized (this) {
            if (isDraining) {
                return;
            }
            isDraining = true;
        }
        stream.execute(this::drain);
    }

    private void request(int count) {
        if (count != 0) {
            source.request(count);
        }
    }

    /** The value before the first may have been a header, which says nothing of the others' length. */
    private synchronized int takeRequest(boolean hasTurn) {
        if (!isPaused() || !(hasTurn || heldBytes < limitBytes())) {
            return 0;
        }
        owed = (int) Math.min(stream.demand() - requested, hasTakenAny ? stream.batchOf(lastLength) : 1);
        requested += owed;
        return owed;
    }

    private synchronized boolean isPaused() {
        return owed == 0 && !isFinished && !isDropped;
    }

    /** Messages without credit may wait for ever, so they leave half of the share to those that have it. */
    private long limitBytes() {
        return Math.min(
                Math.max(MIN_BYTES, (long) VALUES * lastLength),
                stream.credit() > requested ? budget.streamLimitBytes() : budget.prefetchLimitBytes());
    }

    /** Writes what has credit and room, and asks a paused publisher for more. The loop calls. */
    void drain() {
        if (!stream.isOpen()) {
            drop();
            return;
        }
        boolean isEmpty;
        try {
            isEmpty = writeAll();
        } catch (Throwable t) {
            drop();
            source.onEnd(t);
            return;
        }
        if (tryEnd()) {
            source.onEnd(null);
        } else {
            request(takeRequest(false));
            if (isEmpty && isPaused() && stream.hasCredit() && stream.tryAcquire(lastLength())) {
                request(takeRequest(true));
            }
        }
    }

    private synchronized int lastLength() {
        return lastLength;
    }

    /** Returns whether no message is left. */
    private boolean writeAll() {
        for (byte[] message; (message = peek()) != null; ) {
            if (!stream.hasCredit() || !stream.tryAcquire(message.length)) {
                return false;
            }
            remove();
            stream.takeCredit(1);
            if (stream.write(message, Codecs.bytes(), false) < 0) {
                drop();
            }
        }
        return true;
    }

    private synchronized byte @Nullable [] peek() {
        isDraining = !messages.isEmpty();
        return messages.peek();
    }

    private synchronized void remove() {
        count(-(messages.remove().length + OVERHEAD_BYTES));
    }

    private synchronized boolean tryEnd() {
        boolean ends = isFinished && !isDropped && messages.isEmpty();
        isDropped |= ends;
        return ends;
    }

    /** Forgets what waits, and takes no more. The loop calls. */
    synchronized void drop() {
        isDropped = true;
        messages.clear();
        count(-heldBytes);
    }
}
