package io.verbflux.internal.call;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.multiplex.MultiplexedStream;
import io.verbflux.core.internal.multiplex.Multiplexer;
import io.verbflux.core.internal.multiplex.Prefetcher;
import io.verbflux.internal.Relay;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.Exceptions;
import reactor.core.Fuseable;
import reactor.core.publisher.Operators;

/**
 * Feeds a publisher's values into a call's stream. Each is encoded as it is emitted, so only the requests wait: for the
 * peer's demand, and for room.
 *
 * <p>The loop asks for a few values at a time. A lazy publisher emits them inside that request, and is asked again for as
 * long as it is the stream's turn. Any other is asked again inside the {@code onNext} of the last, while there is spare
 * room, so that a hot one finds demand. If the peer is a {@link Relay}, a {@link Prefetcher} takes such a one over when
 * it runs out of credit. One whose values come from another call is asked again halfway, as that request takes a round trip.
 */
abstract class ValueWriter<T> implements CoreSubscriber<T>, Relay {
    /**
     * What a lazy publisher may emit before the loop moves on. A pump posts more, so a backlog shrinks, and values go
     * straight into send buffers again.
     */
    private static final int TURN_BYTES = 36 << 10;

    /** What a publisher whose values come from another call may owe. */
    private static final int OWED_BYTES = 64 << 10;

    /** About what a record adds to its value. */
    private static final int RECORD_BYTES = 12;

    /** This many values are asked for one by one. The first may be a header, which says nothing of the others' length. */
    private static final int SINGLE_VALUES = 2;

    /** What is outstanding once a {@code Mono} was asked. So a stream's value needs only one test. */
    private static final int SINGLE = -1;

    @SuppressWarnings("rawtypes")
    private static final AtomicReferenceFieldUpdater<ValueWriter, Subscription> UPSTREAM =
            AtomicReferenceFieldUpdater.newUpdater(ValueWriter.class, Subscription.class, "upstream");

    final MultiplexedStream stream;

    private @Nullable Encoder<? super T> encoder;
    private boolean isSingle;
    private volatile @Nullable Subscription upstream;
    private volatile @Nullable Prefetcher prefetcher;

    /** What follows the prefetcher's last value. */
    private volatile @Nullable Runnable end;

    /** From here to {@link #isMet}: the publisher's, and the loop's while it is paused. */
    private int outstanding;

    /** What it owes beyond {@link #outstanding}. */
    private int owedLater;

    private int runningRequest;

    /** Whether the last request was passed on to a call. */
    private boolean isFedByPeer;

    /** Whether the last value that it owed came outside the loop's request. */
    private boolean isLate;

    private int lastBatch;
    private int lastLength;

    /** It counts up to {@link #SINGLE_VALUES}. */
    private int singleValues;

    /** Whether it is past those, and owes nothing later. */
    private boolean isSteady;

    private boolean isDone;

    /** Whether the loop's last request was met inside it. */
    private boolean isMet;

    /** Read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread requester;

    /** The loop's. */
    private boolean isPaused;

    ValueWriter(MultiplexedStream stream) {
        this.stream = stream;
    }

    /** The last value or the end is about to be written. The publisher's thread calls, as for the next three. */
    abstract void onCompleting();

    /** The first or the second value, by its index. */
    abstract void onWritten(int index, int length);

    /** The publisher has failed. This may end the stream. */
    abstract void onPublisherFailed(Throwable failure);

    /** A value could not be written, and the publisher is cancelled. This may end the stream. */
    abstract void onValueFailed(Throwable failure);

    /** The publisher has thrown at the loop, and may still be writing. So this may only reset the stream. */
    abstract void onThrown(Throwable failure);

    /** The length of a second value, if that is likely to be large. */
    int expectedSecondLength() {
        return 0;
    }

    @Override
    public final long runningRequest() {
        return runningRequest;
    }

    @Override
    public final long withheld() {
        if (runningRequest != 0) {
            isFedByPeer = true;
        }
        return prefetcher == null ? stream.untakenDemand() : 0;
    }

    /**
     * The loop calls, once.
     *
     * @param single whether it is a {@code Mono}, whose value also ends the stream
     */
    final void write(Publisher<? extends T> values, Encoder<? super T> valueEncoder, boolean single) {
        encoder = valueEncoder;
        isSingle = single;
        try {
            if (!(single && values instanceof Fuseable.ScalarCallable<?> known && tryWriteKnown(known))) {
                values.subscribe(this);
            }
        } catch (Throwable t) {
            onThrown(t);
        }
    }

    /** {@code Mono.just} needs no subscription. */
    @SuppressWarnings("unchecked")
    private boolean tryWriteKnown(Fuseable.ScalarCallable<?> known) throws Exception {
        T value = (T) known.call();
        if (value == null || stream.takeCredit(1) == 0) {
            return false;
        }
        writeLast(value);
        return true;
    }

    @Override
    public final void onSubscribe(Subscription subscription) {
        if (Operators.setOnce(UPSTREAM, this, subscription)) {
            stream.onLoop(() -> requestOnLoop(true));
        }
    }

    /** The stream may have demand or room again. The loop calls. */
    final void resume() {
        if (isPaused) {
            requestOnLoop(false);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void requestOnLoop(boolean hasTurn) {
        isPaused = false;
        requester = Thread.currentThread();
        try {
            isPaused = requestWhileMet(hasTurn);
        } catch (Throwable t) {
            onThrown(t);
        } finally {
            requester = null;
        }
    }

    /** Returns whether it has paused. If not, the publisher owes values, and the last of them goes on. */
    private boolean requestWhileMet(boolean hasTurn) {
        int leftBytes = TURN_BYTES;
        for (boolean mayAsk = hasTurn; ; mayAsk = false) {
            int batch = batch();
            int bytes = batch == 1 ? lastLength : batch * (lastLength + RECORD_BYTES);
            if (!stream.hasCredit()) {
                return !tryPrefetch();
            } else if (leftBytes <= 0) {
                stream.yieldTurn();
                return true;
            } else if (!mayAsk && !stream.tryAcquire(bytes)) {
                return true;
            }
            leftBytes -= Math.min(bytes, TURN_BYTES) + RECORD_BYTES;
            isMet = false;
            isLate = false;
            request(batch);
            if (!isMet) {
                return false;
            }
            leftBytes = stream.countValues(batch) ? 0 : leftBytes;
        }
    }

    private int batch() {
        return singleValues < SINGLE_VALUES ? 1 : stream.batchOf(lastLength);
    }

    private void request(int batch) {
        int count = stream.takeCredit(batch);
        lastBatch = count;
        outstanding = isDone ? 0 : isSingle ? SINGLE : count;
        requestUpstream(count);
    }

    private void requestUpstream(int count) {
        runningRequest = count;
        isFedByPeer = false;
        Objects.requireNonNull(upstream).request(count);
        runningRequest = 0;
    }

    /**
     * A lazy publisher can wait for credit, but a hot one may begin with a header that is ready. One that is fed by a call
     * passes the forecast on.
     */
    private boolean tryPrefetch() {
        boolean mayBeHot = isLate || singleValues == 1;
        Prefetcher made = mayBeHot && !isFedByPeer && !isDone && stream.untakenDemand() != 0
                ? stream.tryPrefetch(new PrefetchedSource(), lastLength)
                : null;
        if (made != null) {
            prefetcher = made;
            made.start();
        }
        return made != null;
    }

    @Override
    public final void onNext(T value) {
        runningRequest = 0;
        if (outstanding <= 0) {
            onUncountedValue(value);
        } else {
            int length = tryWrite(value, false);
            if (length >= 0 && --outstanding == 0) {
                onLastRequested(length);
            }
        }
    }

    private void onUncountedValue(T value) {
        Prefetcher current = prefetcher;
        if (isDone) {
            refuse(value, null);
        } else if (outstanding == SINGLE) {
            upstream = Operators.cancelledSubscription();
            writeLast(value);
        } else if (current != null) {
            prefetch(current, value);
        } else {
            refuse(value, Exceptions.failWithOverflow());
        }
    }

    private void prefetch(Prefetcher into, T value) {
        Throwable failure = null;
        try {
            if (into.offer(Objects.requireNonNull(value, "value"), Objects.requireNonNull(encoder))) {
                return;
            }
        } catch (Throwable t) {
            failure = t;
        }
        refuse(value, failure);
    }

    private void writeLast(T value) {
        onCompleting();
        int length = tryWrite(value, true);
        isDone = true;
        if (length >= 0) {
            onWritten(0, length);
        }
    }

    private int tryWrite(T value, boolean last) {
        Throwable failure = null;
        try {
            int length = stream.write(Objects.requireNonNull(value, "value"), Objects.requireNonNull(encoder), last);
            if (length >= 0) {
                return length;
            }
        } catch (Throwable t) {
            failure = t;
        }
        refuse(value, failure);
        return -1;
    }

    private void refuse(T value, @Nullable Throwable failure) {
        isDone = true;
        outstanding = 0;
        cancelPublisher();
        Operators.onDiscard(value, currentContext());
        if (failure != null) {
            afterLastValue(() -> onValueFailed(failure));
        }
    }

    private void afterLastValue(Runnable ending) {
        Prefetcher current = prefetcher;
        if (current != null) {
            end = ending;
        }
        if (current == null || !current.finish()) {
            ending.run();
        }
    }

    /** The usual case is apart from the rest, as the compiler inlines {@link #onNext} into a publisher's loop only while its code is short. */
    @SuppressWarnings("ReferenceEquality")
    private void onLastRequested(int length) {
        if (isSteady && requester == Thread.currentThread()) {
            lastLength = length;
            isMet = true;
        } else {
            onFirstOrLateValue(length);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void onFirstOrLateValue(int length) {
        boolean isFirst = singleValues == 0;
        if (singleValues < SINGLE_VALUES) {
            onWritten(singleValues++, length);
        }
        lastLength = isFirst && !Multiplexer.isLarge(length) ? Math.max(length, expectedSecondLength()) : length;
        isSteady = singleValues == SINGLE_VALUES && owedLater == 0;
        if (requester != Thread.currentThread() || owedLater != 0) {
            requestLate(lastBatch * ((long) length + RECORD_BYTES));
        } else {
            isMet = true;
        }
    }

    private void requestLate(long writtenBytes) {
        isLate = true;
        boolean hasCredit = stream.hasCredit();
        boolean mayAsk = hasCredit && (stream.hasSpareRoom(lastLength) || stream.hasOwnRoom(writtenBytes, lastLength));
        if (mayAsk && (owedLater != 0 || (isFedByPeer && stream.inLoop()))) {
            topUp(mostOwed());
        } else if (mayAsk) {
            request(batch());
        } else if (owedLater != 0) {
            topUp(0);
        } else if (hasCredit || !tryPrefetch()) {
            stream.execute(() -> requestOnLoop(false));
        }
    }

    private int mostOwed() {
        int fitting = Math.max(1, OWED_BYTES / (lastLength + RECORD_BYTES));
        return singleValues < SINGLE_VALUES ? 1 : Math.min(fitting, stream.maxBatch());
    }

    /** Has the publisher owe that many values, if it owes fewer, and looks again after half of them. */
    private void topUp(int wanted) {
        int count = stream.takeCredit(Math.max(0, wanted - owedLater));
        int owed = owedLater + count;
        owedLater = owed / 2;
        lastBatch = owed - owedLater;
        isSteady = false;
        outstanding = isDone ? 0 : lastBatch;
        if (count != 0) {
            requestUpstream(count);
        }
    }

    @Override
    public final void onError(Throwable failure) {
        Objects.requireNonNull(failure, "failure");
        if (finish()) {
            afterLastValue(() -> onPublisherFailed(failure));
        }
    }

    @Override
    public final void onComplete() {
        if (finish()) {
            afterLastValue(() -> {
                onCompleting();
                stream.end(null);
            });
        }
    }

    /** A publisher that has ended is not cancelled. Returns whether this is its first end. */
    private boolean finish() {
        upstream = Operators.cancelledSubscription();
        boolean first = !isDone;
        isDone = true;
        outstanding = 0;
        return first;
    }

    /** Any thread may call. */
    final void cancelPublisher() {
        try {
            Operators.terminate(UPSTREAM, this);
        } catch (Throwable t) {
            Tasks.report(t);
        }
    }

    private final class PrefetchedSource implements Prefetcher.Source {
        @Override
        public void request(long count) {
            try {
                Objects.requireNonNull(upstream).request(count);
            } catch (Throwable t) {
                stream.execute(() -> onThrown(t));
            }
        }

        @Override
        public void onLazy(int length) {
            prefetcher = null;
            if (singleValues < SINGLE_VALUES) {
                onWritten(singleValues++, length);
            }
            lastLength = length;
            isLate = false;
            requestOnLoop(false);
        }

        @Override
        public void onEnd(@Nullable Throwable failure) {
            if (failure == null) {
                Objects.requireNonNull(end).run();
            } else {
                cancelPublisher();
                onValueFailed(failure);
            }
        }
    }
}
