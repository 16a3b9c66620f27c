package io.verbflux.core.internal.stream;

import io.verbflux.core.Encoder;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One send: it asks its publisher for a batch of values whenever the peer has room for the earlier ones. The methods
 * that are public are the publisher's, and serial.
 */
public final class SendDemand implements ValueSink {
    /** What the publisher is to be asked for first. */
    public static final int FIRST_BATCH = 1;

    private static final int MAX_BATCH = 256;
    private static final int MAX_BATCH_BYTES = 1 << 20;
    private static final VarHandle EMITTED;
    private static final VarHandle IN_FIRST_REQUEST;

    static {
        try {
            EMITTED = MethodHandles.lookup().findVarHandle(SendDemand.class, "emitted", long.class);
            IN_FIRST_REQUEST = MethodHandles.lookup().findVarHandle(SendDemand.class, "inFirstRequest", boolean.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    /** A place in the outbound buffer. The stream acts on it once the peer has room for all before it. */
    static final class Mark {
        final SendDemand send;
        long position;

        Mark(SendDemand send) {
            this.send = send;
        }
    }

    final Mark topUp = new Mark(this);
    final Mark finish = new Mark(this);

    /** Guarded by the stream. */
    boolean refused;

    private final SendStream stream;
    private final OutboundBuffer outbound;
    private final OpenFrame open;
    private final ValueSource source;

    /** Written by the publisher. The loop may see the bytes late, which only sizes a batch a little off. */
    private long emitted;

    private long emittedBytes;
    private volatile boolean publisherDone;

    /** The value after which the publisher calls for more. It is always one that is yet to be requested. */
    private volatile long topUpAt = FIRST_BATCH;

    /** False while the loop is inside a request, so that requests stay serial. */
    private volatile boolean mayAskItself;

    private boolean asksItself;

    /** The first value and the end of the request for it both clear this. Whichever comes second calls for more. */
    private volatile boolean inFirstRequest;

    /**
     * From here to {@link #averageBytes}: the publisher's until it has the stream notice {@link #topUp}, then the
     * loop's.
     */
    private long requested = FIRST_BATCH;

    private int batch = FIRST_BATCH;
    private long markedCount;
    private long markedBytes;
    private long averageBytes;
    private boolean keepsPace;
    private boolean ended;

    SendDemand(SendStream stream, OutboundBuffer outbound, ValueSource source) {
        this.stream = stream;
        this.outbound = outbound;
        this.open = outbound.open;
        this.source = source;
    }

    @Override
    public boolean open() {
        Supplier<RuntimeException> refusal = stream.add(this);
        if (refusal != null) {
            fail(refusal.get());
        }
        return refusal == null;
    }

    @Override
    public void requestFirst() {
        inFirstRequest = true;
        source.request(FIRST_BATCH);
        if (!IN_FIRST_REQUEST.compareAndSet(this, true, false) && !publisherDone) {
            stream.notice(topUp);
        }
    }

    @Override
    public <T> boolean offer(T value, Encoder<? super T> encoder) {
        int maxLength = EncodeGuard.maxLength(value, encoder);
        OpenFrame frame = open;
        // OutboundBuffer.append would do the same, but its rarer cases make it too large for the compiler to inline.
        int length = frame.takes(maxLength) && frame.end() != 0
                ? frame.append(value, encoder, maxLength)
                : outbound.append(value, encoder, maxLength);
        if (length == OutboundBuffer.SEALED) {
            return false;
        }
        emittedBytes += length;
        long count = emitted + 1;
        EMITTED.setRelease(this, count);
        if (count == topUpAt) {
            callForMore();
        }
        return true;
    }

    /** A publisher on a thread of its own would else stop and wait for the loop, with each batch. */
    private void callForMore() {
        if (inFirstRequest && IN_FIRST_REQUEST.compareAndSet(this, true, false)) {
            return;
        }
        if (!mayAskItself || asksItself || !stream.mayRunAhead()) {
            stream.notice(topUp);
            return;
        }
        countEmitted();
        asksItself = true;
        source.request(planBatch(Long.MAX_VALUE));
        asksItself = false;
    }

    @Override
    public void complete() {
        publisherDone = true;
        stream.notice(finish);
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
        stream.remove(this, halfway);
    }

    boolean isPublisherDone() {
        return publisherDone;
    }

    /** Notes what has been emitted so far, all of which lies before the mark that is being placed. */
    void countEmitted() {
        long count = (long) EMITTED.getAcquire(this);
        long bytes = emittedBytes;
        averageBytes = (bytes - markedBytes) / Math.max(1, count - markedCount);
        markedCount = count;
        markedBytes = bytes;
    }

    long averageBytes() {
        return averageBytes;
    }

    /**
     * Whether the publisher emitted a full-grown batch inside the request for it, so that asking early gains nothing.
     */
    boolean keepsPace() {
        return keepsPace;
    }

    /** Keeps what is requested and not yet covered by the peer's window to one batch, of {@code maxValues} at most. */
    void requestMore(long maxValues) {
        if (ended || publisherDone) {
            return;
        }
        int lastBatch = batch;
        mayAskItself = false;
        source.request(planBatch(maxValues));
        boolean isFullGrown = batch <= lastBatch;
        keepsPace = isFullGrown && (long) EMITTED.getAcquire(this) == requested;
        mayAskItself = isFullGrown && !keepsPace;
    }

    /** Returns how many values to request. */
    private long planBatch(long maxValues) {
        batch = (int)
                Math.max(1, Math.min(Math.min(2L * batch, MAX_BATCH), MAX_BATCH_BYTES / Math.max(1, averageBytes)));
        long values = Math.max(1, Math.min(batch, maxValues));
        long before = requested;
        requested = Math.max(before + 1, markedCount + values);
        topUpAt = Math.max(before + 1, requested - values / 2);
        return requested - before;
    }

    /** Returns whether the source was told now. */
    boolean end(@Nullable Throwable failure) {
        if (ended || !stream.remove(this, failure != null)) {
            return false;
        }
        ended = true;
        source.onEnd(failure);
        return true;
    }
}
