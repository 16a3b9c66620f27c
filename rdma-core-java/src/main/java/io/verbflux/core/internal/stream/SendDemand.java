package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.eventloop.SendAllowance;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One send. It keeps a few values requested, and requests the next few inside the {@code onNext} of the last, while its
 * stream has room. Otherwise it pauses, and the loop resumes it. So a hot publisher finds demand whenever there is room,
 * and no more than those few values can overshoot. Where others may be what fills the stream, it has a little room of
 * its own too. The methods that are public are the publisher's, and serial.
 *
 * <p>A lazy publisher, which emits inside the request, loses nothing by waiting. The loop asks it again after each
 * request, and pauses it as soon as its values cannot go straight into send buffers, and after each turn.
 */
public final class SendDemand implements ValueSink {
    /** What the publisher is to be asked for first. */
    public static final int FIRST_BATCH = 1;

    private static final int MAX_BATCH = 16;

    /** How many values of the latest length may wait for a hot publisher, within the limits that follow. */
    private static final int HOT_VALUES = 128;

    static final int MIN_HOT_BYTES = 32 << 10;
    private static final int MAX_HOT_FRAME_BYTES = 512 << 10;
    private static final int MAX_HOT_LONG_BYTES = 16 << 20;

    /** The long messages that keep the peer busy. More would only leave the cache. */
    private static final int LAZY_LONG_BYTES = 512 << 10;

    /** Guarded by the stream's {@link Sends}. */
    boolean refused;

    /** The loop's: how many of the stream's messages were appended when it completed. */
    long completedAt;

    /** The loop's: the position in the send queue by which the peer's device holds them. */
    long lastPosted;

    private final SendStream stream;
    private final WaitingSends waiting;
    private final OutboundBuffer outbound;
    private final OutboundMemory memory;
    private final ValueSource source;

    /** Half a frame, so that a turn can end with one. */
    private final int batchBytes;

    /** Where the next value will probably go. A wrong guess only takes longer. */
    private OpenFrame lastFrame;

    private volatile boolean publisherDone;
    private volatile boolean cancelled;
    private boolean ended;

    /** From here to {@link #isLazy}: the publisher's, and the loop's while it is paused. */
    private int demand = FIRST_BATCH;

    private int lastLength;
    private long emittedBytes;
    private long emittedAtRequest;
    private long emittedAndSentBytes;

    /** What the stream has sent once this one's values have left. Writing it shows the counts above to a thread that cancels. */
    private volatile long waitsUntilBytes;

    /** What it has emitted into a full stream. */
    private @Nullable ExcessCount excess;

    private int valuesInSubscribe;
    private boolean isLazy;

    /** Each is read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread subscriber;

    private @Nullable Thread firstRequester;
    private @Nullable Thread requester;

    private boolean isRequesting;
    private boolean pausesAfterFirst;

    /** Whether the loop's last request was met inside it. */
    private boolean isMet;

    /** The loop's: about how much the publisher has emitted inside its requests, since it last left one unmet. */
    private long bytesInARow;

    SendDemand(
            SendStream stream,
            WaitingSends waiting,
            OutboundBuffer outbound,
            OutboundMemory memory,
            int payloadBytes,
            ValueSource source) {
        this.stream = stream;
        this.waiting = waiting;
        this.outbound = outbound;
        this.lastFrame = outbound.open;
        this.memory = memory;
        this.source = source;
        this.batchBytes = payloadBytes / 2;
    }

    /** Every value of a batch may be of the longest length. */
    static int maxBatch(long overshootBytes, int maxMessageBytes) {
        return (int) Math.max(1, Math.min(MAX_BATCH, overshootBytes / maxMessageBytes));
    }

    @Override
    public boolean open() {
        subscriber = Thread.currentThread();
        Supplier<RuntimeException> refusal = stream.sends().add(this);
        if (refusal != null) {
            fail(refusal.get());
        }
        return refusal == null;
    }

    @Override
    public void requestFirst() {
        firstRequester = Thread.currentThread();
        source.request(FIRST_BATCH);
        firstRequester = null;
        if (pausesAfterFirst && !publisherDone) {
            waiting.noticePause(this);
        }
    }

    @Override
    public void onSubscribed() {
        subscriber = null;
    }

    @Override
    public <T> boolean offer(T value, Encoder<? super T> encoder) {
        int maxLength = BufferClaim.maxLength(value, encoder);
        OpenFrame frame = lastFrame;
        int length;
        if (frame.takes(maxLength) || frame.tryMakeRoom(maxLength)) {
            length = frame.append(value, encoder, maxLength, maxLength, true);
            emittedBytes += length + LENGTH_PREFIX_BYTES;
        } else {
            length = appendSlowly(value, encoder, maxLength);
        }
        if (length == OutboundBuffer.SEALED) {
            return false;
        }
        if (--demand == 0) {
            lastLength = length;
            if (isRequesting && Thread.currentThread() == requester) {
                isMet = true;
            } else {
                onLastValue();
            }
        }
        return true;
    }

    private <T> int appendSlowly(T value, Encoder<? super T> encoder, int maxLength) {
        if (memory.isOverHardLimit(maxLength)) {
            throw memory.account().budget().overHardLimit();
        }
        int length = outbound.append(value, encoder, maxLength);
        long sentBytes = stream.sentBytes();
        if (sentBytes >= waitsUntilBytes) {
            emittedAndSentBytes = emittedBytes;
        }
        emittedBytes += length + LENGTH_PREFIX_BYTES;
        waitsUntilBytes = sentBytes + memory.heldBytes();
        if (cancelled) {
            stream.sends().addLeftovers(length + LENGTH_PREFIX_BYTES);
        }
        return length;
    }

    /** About how much of it has not left. Values that went straight into an open frame are not noted, so it adds a frame. */
    private long waitingBytes() {
        long aheadBytes = Math.max(0, waitsUntilBytes - stream.sentBytes());
        return Math.min(emittedBytes - emittedAndSentBytes, aheadBytes + 2L * batchBytes);
    }

    @SuppressWarnings("ReferenceEquality")
    private void noteFrame() {
        OpenFrame frame = outbound.frameOfThisThread();
        if (lastFrame != frame) {
            lastFrame = frame;
        }
    }

    /** Keeps no ring reachable. Any thread may call. */
    void forgetFrame() {
        lastFrame = outbound.open;
    }

    private void onLastValue() {
        noteFrame();
        Thread current = Thread.currentThread();
        isLazy = current == firstRequester;
        if (isLazy) {
            pausesAfterFirst = true;
        } else if (current == subscriber && (valuesInSubscribe += stream.batchOf(lastLength)) > HOT_VALUES) {
            waiting.noticePause(this); // or an endless publisher would never let subscribe return
        } else if ((hasRoom(1) || (stream.sends().isShared() && hasOwnRoom())) && !isOverdrawn()) {
            request(stream.batchOf(lastLength));
        } else {
            waiting.noticePause(this);
        }
    }

    static int batch(int lastLength, int maxBatch, int batchBytes) {
        int valueBytes = Math.min(lastLength, batchBytes) + LENGTH_PREFIX_BYTES;
        return valueBytes * maxBatch <= batchBytes ? maxBatch : Math.max(1, batchBytes / valueBytes);
    }

    private void request(int batch) {
        demand = batch;
        emittedAtRequest = emittedBytes;
        source.request(batch);
    }

    /** Whether the stream holds less than that fraction of what it may hold for this publisher. */
    private boolean hasRoom(int fraction) {
        if (isLazy) {
            return memory.hasRoom(0, LAZY_LONG_BYTES) && !outbound.isBlocked();
        }
        long hotBytes = (long) HOT_VALUES * lastLength;
        long frameBytes = Math.max(stream.coveredBytes(), hotFrameBytes());
        long longBytes = Math.max(LAZY_LONG_BYTES, Math.min(hotBytes, MAX_HOT_LONG_BYTES));
        return memory.hasRoom(frameBytes / fraction, longBytes / fraction);
    }

    private long hotFrameBytes() {
        return Math.max(MIN_HOT_BYTES, Math.min((long) HOT_VALUES * lastLength, MAX_HOT_FRAME_BYTES));
    }

    /** Counts what the last request has brought into a full stream, and says whether another such value may follow. */
    private boolean hasOwnRoom() {
        if (excess == null) {
            excess = stream.newExcessCount();
        }
        return excess.addAndGet(emittedBytes - emittedAtRequest) + lastLength
                <= Math.min(hotFrameBytes(), memory.excessLimitBytes());
    }

    private boolean isOverdrawn() {
        return memory.account().isOverdrawn(lastLength);
    }

    @Override
    public void complete() {
        publisherDone = true;
        waiting.noticeCompletion(this);
    }

    @Override
    public void fail(Throwable failure) {
        publisherDone = true;
        stream.execute(() -> end(failure));
    }

    @Override
    public void cancel() {
        boolean halfway = !publisherDone;
        publisherDone = true;
        cancelled = true;
        if (stream.sends().remove(this, halfway)) {
            stream.sends().addLeftovers(waitingBytes());
        }
    }

    boolean isCancelled() {
        return cancelled;
    }

    boolean isPublisherDone() {
        return publisherDone;
    }

    // Only the loop calls the methods from here on.

    /** Whether it would still ask for values. */
    boolean isLive() {
        return !ended && !publisherDone;
    }

    long bytesInARow() {
        return bytesInARow;
    }

    /** Whether the stream has drained far enough to resume it, so that pauses are few. */
    boolean isWritable() {
        return hasRoom(2);
    }

    /** Whether its next value may be large, and the runtime has no memory for that. If so, a pump will follow. */
    boolean waitsForBudget() {
        return !memory.account().mayTake(lastLength);
    }

    /** Requests more, and lets a lazy publisher emit about that many bytes. Returns whether it has paused again. */
    boolean resume(long bytes, SendAllowance allowance) {
        if (requester != Thread.currentThread()) {
            requester = Thread.currentThread();
        }
        noteFrame();
        int maxBatch = stream.maxBatch();
        isRequesting = true;
        try {
            for (long left = bytes; ; ) {
                isMet = false;
                int batch = batch(lastLength, maxBatch, batchBytes);
                request(batch);
                if (!isMet) {
                    bytesInARow = 0;
                    return false;
                }
                isLazy = true;
                long askedBytes = batch(lastLength, maxBatch, batchBytes) * ((long) lastLength + LENGTH_PREFIX_BYTES);
                left -= askedBytes;
                if (stream.countValues(batch) || left < askedBytes || !isLive() || !hasRoom(1) || isOverdrawn()) {
                    bytesInARow += bytes - left;
                    allowance.spend(bytes - left);
                    return true;
                }
            }
        } finally {
            isRequesting = false;
        }
    }

    /** Returns whether the source was told now. */
    boolean end(@Nullable Throwable failure) {
        if (ended || !stream.sends().remove(this, failure != null)) {
            return false;
        }
        if (failure != null) {
            stream.sends().addLeftovers(waitingBytes());
        }
        ended = true;
        source.onEnd(failure);
        return true;
    }
}
