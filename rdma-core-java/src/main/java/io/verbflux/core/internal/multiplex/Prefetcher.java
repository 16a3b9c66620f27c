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
 * does. So a hot publisher finds demand while the peer's next request is on its way. While a stream has one, the loop is
 * that stream's writer. The methods that are public are the publisher's, and serial.
 */
public final class Prefetcher {
    /** The publisher's side. */
    public interface Source extends ValueSource {
        /** It emits inside the request, and so can wait for credit. All is written, and it is the stream's writer again. */
        void onLazy(int lastLength);
    }

    /** How many values of the latest length may wait, and the least room that this comes to. */
    private static final int VALUES = 128;

    private static final int MIN_BYTES = 32 << 10;

    /** About what the heap adds to a message. */
    private static final int OVERHEAD_BYTES = 24;

    /** A connection whose prefetchers hold less is not to blame for the runtime's overdraft. */
    private static final int BLAMELESS_BYTES = 512 << 10;

    private static final int DROPPED = -1;

    private final MultiplexedStream stream;
    private final Multiplexer multiplexer;
    private final SendBudget budget;
    private final Source source;
    private final int firstRequest;

    /** Read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread requester;

    // Guarded by this.
    private final ArrayDeque<byte[]> messages = new ArrayDeque<>();
    private long heldBytes;

    /** The part of that which stands for the values that are owed, if they have no credit. */
    private long reservedBytes;

    private int lastLength;

    /** How many values the publisher was asked for since the stream opened, and how many of them it still owes. */
    private long requested;

    private int owed;
    private boolean hasTakenAny;
    private boolean isLazy;

    /** Whether the loop will come back by itself: it has a task, or waits for credit or room. */
    private boolean isDraining;

    private boolean isFinished;
    private boolean isDropped;
    private boolean hasHandedBack;

    Prefetcher(MultiplexedStream stream, Multiplexer multiplexer, Source source, long requested, int lastLength) {
        this.stream = stream;
        this.multiplexer = multiplexer;
        this.budget = multiplexer.sendBudget();
        this.source = source;
        this.requested = requested;
        this.lastLength = lastLength;
        this.firstRequest = takeRequest(false);
    }

    /** If not, it holds nothing. */
    boolean canStart() {
        return firstRequest != 0;
    }

    /** Makes the first request. */
    public void start() {
        resume(firstRequest);
        callForDrain();
    }

    /** Returns false if the stream takes no more. Throws what the encoder throws. */
    public <T> boolean offer(T value, Encoder<? super T> encoder) {
        int maxLength = BufferClaim.maxLength(value, encoder);
        int limitBytes = multiplexer.carrier(false).output.maxMessageBytes();
        if (maxLength > Multiplexer.UNCHECKED_BYTES && multiplexer.prefetchedBytes() > BLAMELESS_BYTES) {
            multiplexer.checkOverdraft();
        }
        byte[] room = new byte[Math.min(maxLength, limitBytes)];
        int length = new BufferClaim().encode(value, encoder, maxLength, limitBytes, room);
        int count = add(length == room.length ? room : Arrays.copyOf(room, length));
        if (count == DROPPED) {
            return false;
        }
        callForDrain();
        if (count != 0) {
            source.request(count);
        }
        return true;
    }

    /** No value follows. The source is told once all are written. Returns false if it is the stream's writer again. */
    public boolean finish() {
        synchronized (this) {
            if (hasHandedBack) {
                return false;
            }
            isFinished = true;
        }
        callForDrain();
        return true;
    }

    /** Returns what to request next. Were that left to the loop, a hot publisher could emit again before it came. */
    @SuppressWarnings("ReferenceEquality")
    private synchronized int add(byte[] message) {
        if (isDropped) {
            return DROPPED;
        } else if (owed == 0) {
            throw new IllegalStateException(
                    "a publisher emitted more values than were requested. Give it onBackpressureBuffer().");
        }
        messages.add(message);
        long usedBytes = --owed == 0 ? reservedBytes : Math.min(reservedBytes, message.length + OVERHEAD_BYTES);
        reservedBytes -= usedBytes;
        count(message.length + OVERHEAD_BYTES - usedBytes);
        hasTakenAny = true;
        lastLength = message.length;
        isLazy = owed == 0 && requester == Thread.currentThread();
        return takeRequest(false);
    }

    private void count(long bytes) {
        heldBytes += bytes;
        multiplexer.addPrefetched(bytes);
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

    private void resume(int count) {
        if (count != 0) {
            requester = Thread.currentThread();
            source.request(count);
            requester = null;
        }
    }

    /** Messages without credit may wait for ever, so they reserve their room, and leave half of the share to others. */
    private synchronized int takeRequest(boolean hasTurn) {
        if (!isPaused()) {
            return 0;
        }
        // The value before the first may have been a header, which says nothing of the others' length.
        int batch = hasTakenAny ? stream.batchOf(lastLength) : 1;
        long valueBytes = (long) lastLength + OVERHEAD_BYTES;
        long limitBytes = Math.max(MIN_BYTES, VALUES * valueBytes);
        long credit = stream.credit() - requested;
        if (credit > 0) {
            boolean hasRoom = hasTurn || heldBytes < Math.min(limitBytes, budget.streamLimitBytes());
            owed = hasRoom ? (int) Math.min(credit, batch) : 0;
        } else {
            long fitting = (Math.min(limitBytes, budget.prefetchLimitBytes()) - heldBytes) / valueBytes;
            owed = (int) Math.max(0, Math.min(Math.min(fitting, batch), stream.demand() - requested));
            reservedBytes = owed * valueBytes;
            count(reservedBytes);
        }
        requested += owed;
        return owed;
    }

    private synchronized boolean isPaused() {
        return owed == 0 && !isLazy && !isFinished && !isDropped;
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
        } else if (tryHandBack()) {
            stream.endPrefetch();
            source.onLazy(lastLength());
        } else {
            resume(takeRequest(false));
            if (isEmpty && isPaused() && stream.hasCredit() && stream.tryAcquire(lastLength())) {
                resume(takeRequest(true));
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
        if (ends) {
            drop();
        }
        return ends;
    }

    private synchronized boolean tryHandBack() {
        boolean handsBack = isLazy && !isFinished && !isDropped && messages.isEmpty();
        hasHandedBack |= handsBack;
        isDropped |= handsBack;
        return handsBack;
    }

    /** Forgets what waits, and takes no more. The loop calls. */
    synchronized void drop() {
        isDropped = true;
        messages.clear();
        reservedBytes = 0;
        count(-heldBytes);
    }
}
