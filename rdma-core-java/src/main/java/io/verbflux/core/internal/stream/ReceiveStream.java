package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferList;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.ReceiveWindow;
import java.util.Objects;
import java.util.function.Supplier;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The receiving side of a stream. With demand, a message is decoded where it landed. Without, its frame is parked in
 * unpinned memory and keeps its unit of window. Frames also wait there behind a long message that is still arriving. Only
 * the loop calls.
 */
final class ReceiveStream {
    private static final int BUFFERS_PER_TURN = 16;

    /** The sender hears of each message of this length before it is decoded, so that it can encode the next meanwhile. */
    private static final int EARLY_RELEASE_BYTES = 128 << 10;

    private static final byte[] EMPTY = {};

    private final Host host;
    private final Dispatcher dispatcher;
    private final ReceiveWindow window;
    private final BufferPool pool;
    private final Supplier<LongMessages> newLongMessages;
    private final int maxMessageBytes;
    private final BufferList parked = new BufferList();
    private final UnsafeBuffer view = CodecBuffer.forDecoder();
    private final Watchdog midMessage = new Watchdog();

    /** Made for the first announcement. */
    private @Nullable LongMessages longMessages;

    private long parkedFrames;
    private long unparkedFrames;
    private long deliveredMessages;
    private long receivedMessages;
    private long receivedBytes;
    private long progressAtCheck;

    private boolean inDispatcher;
    private boolean discarding;
    private volatile boolean muted;
    private boolean droppedAny;
    private boolean ended;
    private @Nullable Throwable failure;

    ReceiveStream(
            Host host,
            Dispatcher dispatcher,
            ReceiveWindow window,
            BufferPool pool,
            Supplier<LongMessages> newLongMessages,
            int maxMessageBytes) {
        this.host = host;
        this.dispatcher = dispatcher;
        this.window = window;
        this.pool = pool;
        this.newLongMessages = newLongMessages;
        this.maxMessageBytes = maxMessageBytes;
    }

    void onMessages(UnsafeBuffer frame, int offset, int length) {
        frame.boundsCheck(offset, length);
        int taken = 0;
        long deliveredBefore = deliveredMessages;
        if (!discarding && isEmpty()) {
            MessageSink sink = enter();
            if (sink != null) {
                try {
                    taken = deliver(sink, frame, offset, 0, length);
                } finally {
                    leave(false);
                }
            }
        }
        int messages = (int) (deliveredMessages - deliveredBefore);
        for (int at = taken; at < length; messages++) {
            at += LENGTH_PREFIX_BYTES + lengthAt(frame.byteArray(), frame.addressOffset() + offset + at, length - at);
        }
        receivedMessages += messages;
        receivedBytes += length - (long) LENGTH_PREFIX_BYTES * messages;
        park(frame, offset + taken, length - taken);
    }

    void onAnnouncements(UnsafeBuffer frame, int offset, int length) {
        longMessages().onAnnouncements(frame, offset, length, parkedFrames);
        droppedAny |= discarding;
    }

    void onFragment(int number, UnsafeBuffer frame, int offset, int length) {
        longMessages().onFragment(number, frame, offset, length);
    }

    private LongMessages longMessages() {
        if (longMessages == null) {
            longMessages = newLongMessages.get();
        }
        return longMessages;
    }

    private void park(UnsafeBuffer frame, int offset, int length) {
        if (length == 0 || discarding) {
            droppedAny |= length != 0;
            window.free(1);
            return;
        }
        Buffer buffer = pool.takeFrame(BufferPool.NO_OWNER);
        buffer.append(frame, offset, length);
        parked.add(buffer);
        parkedFrames++;
    }

    /** Reads and checks a message's length. The caller has checked that {@code leftBytes} exist at that address. */
    private int lengthAt(byte @Nullable [] array, long address, int leftBytes) {
        int length = leftBytes < LENGTH_PREFIX_BYTES ? -1 : UnsafeApi.getInt(array, address);
        if (length < 0 || length > leftBytes - LENGTH_PREFIX_BYTES || length > maxMessageBytes) {
            throw new ProtocolViolation("a message of " + length + " bytes, with " + leftBytes
                    + " left in its frame and a limit of " + maxMessageBytes);
        }
        return length;
    }

    /** Delivers from the payload at that offset while there is demand, and returns where in it it stopped. */
    private int deliver(MessageSink sink, UnsafeBuffer memory, int offset, int start, int end) {
        Objects.checkFromIndexSize(offset, end, memory.capacity());
        UnsafeBuffer payload = view;
        payload.wrap(memory, offset, end);
        byte[] array = memory.byteArray();
        long address = memory.addressOffset() + offset;
        Object origin = host.origin();
        int at = start;
        while (at < end && !muted && sink.hasDemand()) {
            int length = lengthAt(array, address + at, end - at);
            Throwable rejection = sink.onMessage(origin, payload, at + LENGTH_PREFIX_BYTES, length);
            at += LENGTH_PREFIX_BYTES + length;
            deliveredMessages++;
            if (rejection != null) {
                reject(rejection);
                break;
            }
        }
        return at;
    }

    private void reject(Throwable rejection) {
        discarding = true;
        host.onUndecodable(rejection);
    }

    /** Delivers a bounded share of what waits, and then the end. */
    void drain() {
        if (!isEmpty() || inDispatcher) {
            boolean done = false;
            try {
                deliverWaiting();
                if (longMessages != null && !discarding) {
                    longMessages.advance(!muted && dispatcher.hasDemand());
                }
                done = true;
            } finally {
                leave(done && needsSubscriber());
            }
        }
        if (discarding) {
            drop();
        }
        if (window.isWanted()) {
            window.setConsuming(parked.isEmpty() ? deliveredMessages != 0 : dispatcher.hasDemand());
        }
        if (ended && isEmpty()) {
            dispatcher.onDrained(failure);
        }
    }

    private void deliverWaiting() {
        MessageSink sink = null;
        for (int turn = 0; turn < BUFFERS_PER_TURN; turn++) {
            LongMessage next = nextLong();
            if (isEmpty() || muted || (next != null && next.isArriving())) {
                return;
            }
            if ((sink == null && (sink = enter()) == null) || !sink.hasDemand()) {
                return;
            }
            if (next == null) {
                deliverFirstParked(sink);
            } else if (next.isWhole()) {
                deliverLong(sink, next);
            } else {
                return;
            }
            if (dispatcher.othersWait()) {
                return;
            }
        }
        host.wake();
    }

    /** The long message that is next in the stream, if no parked frame is. */
    private @Nullable LongMessage nextLong() {
        LongMessage first = longMessages == null ? null : longMessages.first();
        return first != null && first.framesBefore <= unparkedFrames ? first : null;
    }

    private void deliverLong(MessageSink sink, LongMessage message) {
        LongMessages all = longMessages();
        all.release(message);
        // The subscriber may also dispose the connection, which would else fail a send that it has taken whole.
        boolean isLast = message.next == null || !message.next.isWhole();
        if ((isLast || message.length >= EARLY_RELEASE_BYTES) && all.sendDisposition()) {
            host.flush();
        }
        view.wrap(Objects.requireNonNull(message.buffer).memory, 0, message.length);
        deliveredMessages++;
        try {
            Throwable rejection = SeparateCall.onMessage(sink, host.origin(), view, message.length);
            if (rejection != null) {
                reject(rejection);
            }
        } finally {
            view.wrap(EMPTY);
            all.removeFirst();
        }
    }

    private void deliverFirstParked(MessageSink sink) {
        Buffer buffer = Objects.requireNonNull(parked.first());
        buffer.start = deliver(sink, buffer.memory, 0, buffer.start, buffer.end);
        if (buffer.start == buffer.end) {
            unpark();
        }
    }

    private void unpark() {
        pool.give(Objects.requireNonNull(parked.poll()));
        unparkedFrames++;
        window.free(1);
    }

    private @Nullable MessageSink enter() {
        inDispatcher = true;
        return dispatcher.enter();
    }

    private void leave(boolean more) {
        if (inDispatcher || more) {
            inDispatcher = more;
            dispatcher.leave(more);
        }
    }

    private boolean needsSubscriber() {
        LongMessage next = nextLong();
        return !isEmpty() && !muted && (next == null || next.isWhole() || !(next.hasBegun() || waitsForMemory()));
    }

    boolean waitsForMemory() {
        return longMessages != null && longMessages.waitsForMemory();
    }

    /** Tells the sender what has become of its long messages, if there is news and credit. */
    void sendDisposition() {
        if (longMessages != null) {
            longMessages.sendDisposition();
        }
    }

    /** Whether nothing waits for a subscriber, or is announced for one. */
    boolean isEmpty() {
        return discarding || (parked.isEmpty() && (longMessages == null || longMessages.first() == null));
    }

    boolean isDiscarding() {
        return discarding;
    }

    boolean hasSubscriber() {
        return dispatcher.hasSubscriber();
    }

    /** Whether its subscriber has messages to take, or has taken one and asks for no more yet. */
    boolean isSubscriberBusy() {
        return dispatcher.hasSubscriber() && (!isEmpty() || (deliveredMessages > 0 && !dispatcher.hasDemand()));
    }

    long deliveredMessages() {
        return deliveredMessages;
    }

    /** Grows while its subscriber takes messages, be they another stream's. */
    long subscriberProgress() {
        return deliveredMessages + dispatcher.turns();
    }

    /** Grows with each frame of messages and each fragment. */
    long arrivalProgress() {
        return receivedMessages + (longMessages == null ? 0 : longMessages.progress());
    }

    void sample(Sample sample) {
        sample.add(
                Counter.MESSAGES_RECEIVED,
                receivedMessages + (longMessages == null ? 0 : longMessages.releasedMessages()));
        sample.add(Counter.BYTES_RECEIVED, receivedBytes + (longMessages == null ? 0 : longMessages.releasedBytes()));
        if (needsSubscriber()) {
            sample.stalledBy(Stall.LOCAL_SUBSCRIBER);
        } else if (waitsForMemory()) {
            sample.stalledBy(Stall.LOCAL_MEMORY);
        }
    }

    /** Whether the peer must still keep one of its long messages. */
    boolean isMidMessage() {
        return longMessages != null && longMessages.hasUnreleased();
    }

    /**
     * Call it periodically. Long messages that have stood still since the last call give way to others. Returns for how
     * many calls the peer has left one half sent. Its credits are no excuse: each fragment frees what it spent, so it
     * lacks them only if it withholds the echo or the credit that a grant needs.
     */
    int checkMidMessage() {
        if (longMessages == null) {
            return 0;
        }
        long progress = subscriberProgress();
        if (progress == progressAtCheck && (waitsForMemory() || !dispatcher.hasDemand())) {
            longMessages.yieldMemory();
        }
        progressAtCheck = progress;
        // A frozen peer's device still serves READs, so those say nothing of its fragments.
        long pulled = longMessages.awaitsFragments() ? 0 : host.transferProgress();
        return midMessage.check(longMessages.isAnyArriving(), longMessages.progress() + pulled);
    }

    /** No more frames follow. What is whole can still be taken, up to the first gap. The first end stands. */
    void end(@Nullable Throwable cause) {
        if (!ended) {
            ended = true;
            failure = cause;
        }
        long keptFrames = longMessages == null ? Long.MAX_VALUE : longMessages.truncate();
        if (keptFrames < parkedFrames) {
            for (long frame = unparkedFrames; frame < parkedFrames; frame++) {
                Buffer buffer = Objects.requireNonNull(parked.poll());
                if (frame < keptFrames) {
                    parked.add(buffer);
                } else {
                    pool.give(buffer);
                    window.free(1);
                }
            }
            parkedFrames = Math.max(unparkedFrames, keptFrames);
        }
    }

    /** No more frames can arrive. What it holds can still be taken, but may never be, so it stops counting. */
    void leaveBudget() {
        window.close();
        window.forgive();
    }

    /** Delivers nothing more, even of the frame in hand. {@link #discard} must follow. Any thread may call. */
    void mute() {
        muted = true;
    }

    /** Drops what waits and all that still comes. Subscribers get {@code cause}, unless they have had everything. */
    void discard(Throwable cause) {
        droppedAny |= !isEmpty();
        discarding = true;
        drop();
        if (!ended || (droppedAny && failure == null)) {
            ended = true;
            failure = cause;
        }
    }

    private void drop() {
        if (longMessages != null) {
            longMessages.discard();
        }
        while (!parked.isEmpty()) {
            unpark();
        }
    }
}
