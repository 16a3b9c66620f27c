package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.Chunk;
import io.verbflux.core.internal.buffer.ChunkPool;
import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.ReceiveWindow;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The receiving side of a stream. With demand, a message is decoded where it landed. Without, its frame is parked in
 * unpinned memory and keeps its unit of window. Only the loop calls.
 */
final class ReceiveStream {
    private static final int FRAMES_PER_TURN = 16;
    private static final byte[] EMPTY = {};

    private final Host host;
    private final Dispatcher dispatcher;
    private final ReceiveWindow window;
    private final ChunkPool pool;
    private final Reassembly reassembly;
    private final int maxMessageBytes;
    private final ChunkList parked = new ChunkList();
    private final UnsafeBuffer view = CodecBuffer.forDecoder();
    private final Watchdog midMessage = new Watchdog();

    /** What the peer still owes of the long message that it is sending. */
    private int missingBytes;

    private long fragments;
    private long deliveredMessages;
    private long receivedMessages;
    private long receivedBytes;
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
            ChunkPool pool,
            BufferBudget budget,
            int maxMessageBytes) {
        this.host = host;
        this.dispatcher = dispatcher;
        this.window = window;
        this.pool = pool;
        this.maxMessageBytes = maxMessageBytes;
        this.reassembly = new Reassembly(pool, budget.reassembly(), dispatcher.reassemblyShare(), host::wake);
    }

    void onMessages(UnsafeBuffer frame, int offset, int length) {
        if (missingBytes != 0) {
            throw new ProtocolViolation("a message in the middle of another");
        }
        int taken = 0;
        long deliveredBefore = deliveredMessages;
        if (!discarding && isEmpty()) {
            MessageSink sink = enter();
            if (sink != null) {
                view.wrap(frame, offset, length);
                try {
                    taken = deliver(sink, 0, length);
                } finally {
                    leave(false);
                }
            }
        }
        int messages = (int) (deliveredMessages - deliveredBefore);
        for (int at = taken; at < length; messages++) {
            at += LENGTH_PREFIX_BYTES + lengthAt(frame, offset + at, offset + length);
        }
        receivedMessages += messages;
        receivedBytes += length - (long) LENGTH_PREFIX_BYTES * messages;
        park(frame, offset + taken, length - taken, false, 0);
    }

    void onFragment(UnsafeBuffer frame, int offset, int length, int messageBytes) {
        if (missingBytes == 0 ? messageBytes <= 0 || messageBytes > maxMessageBytes : messageBytes != 0) {
            throw new ProtocolViolation("a fragment that announces " + messageBytes + " bytes, while " + missingBytes
                    + " are missing and the limit is " + maxMessageBytes);
        }
        if (length == 0 || length > missingBytes + messageBytes) {
            throw new ProtocolViolation("a fragment of " + length + " bytes, which does not fit its message");
        }
        missingBytes += messageBytes - length;
        fragments++;
        receivedMessages += missingBytes == 0 ? 1 : 0;
        receivedBytes += length;
        if (parked.isEmpty() && reassembly.isFilling() && reassembly.isReserved()) {
            reassembly.append(frame, offset, length);
            window.free(1);
        } else {
            park(frame, offset, length, true, messageBytes);
        }
        if (messageBytes != 0 || missingBytes == 0) {
            drain(); // at once, so that the next fragments can be copied straight to their place
        }
    }

    private void park(UnsafeBuffer frame, int offset, int length, boolean fragment, int messageBytes) {
        if (length == 0 || discarding) {
            droppedAny |= length != 0;
            window.free(1);
            return;
        }
        Chunk chunk = pool.takeFrame(fragment);
        frame.getBytes(offset, chunk.bytes, 0, length);
        chunk.end = length;
        chunk.messageBytes = messageBytes;
        parked.add(chunk);
    }

    private int lengthAt(DirectBuffer in, int at, int end) {
        int length = end - at < LENGTH_PREFIX_BYTES ? -1 : in.getInt(at);
        if (length < 0 || length > end - at - LENGTH_PREFIX_BYTES || length > maxMessageBytes) {
            throw new ProtocolViolation("a message of " + length + " bytes, with " + (end - at)
                    + " left in its frame and a limit of " + maxMessageBytes);
        }
        return length;
    }

    /** Delivers from the view while there is demand, and returns where it stopped. */
    private int deliver(MessageSink sink, int start, int end) {
        Object origin = host.origin();
        int at = start;
        while (at < end && !muted && sink.hasDemand()) {
            int length = lengthAt(view, at, end);
            Throwable rejection = sink.onMessage(origin, view, at + LENGTH_PREFIX_BYTES, length);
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

    /** Delivers a bounded share of what is parked, and then the end. */
    void drain() {
        if (!isEmpty() || inDispatcher) {
            boolean done = false;
            try {
                deliverParked();
                done = true;
            } finally {
                if (discarding || (ended && holdsOnlyHalfAMessage())) {
                    drop();
                }
                leave(done && needsSubscriber());
            }
        }
        if (ended && isEmpty()) {
            dispatcher.onDrained(failure);
        }
    }

    private boolean holdsOnlyHalfAMessage() {
        if (!isMidMessage() || reassembly.isWhole()) {
            return false;
        }
        Chunk first = parked.first();
        for (Chunk later = first == null ? null : first.next; later != null; later = later.next) {
            if (later.messageBytes != 0) {
                return false;
            }
        }
        return true;
    }

    private void deliverParked() {
        MessageSink sink = null;
        for (int turn = 0; turn < FRAMES_PER_TURN && !discarding && !muted; turn++) {
            if (reassembly.isFilling() && !fill()) {
                return;
            }
            if (isEmpty() || (sink == null && (sink = enter()) == null) || !sink.hasDemand()) {
                return;
            }
            if (reassembly.isWhole()) {
                deliverWhole(sink);
            } else {
                deliverFirstParked(sink);
            }
            // A message that was just begun asks for no further turn, so nothing would wake the stream to fill it.
            if (dispatcher.othersWait() && !reassembly.isFilling()) {
                return;
            }
        }
        host.wake();
    }

    /** Returns whether the message is whole. */
    private boolean fill() {
        if (!reassembly.reserve()) {
            return false;
        }
        for (Chunk fragment; reassembly.isFilling() && (fragment = parked.first()) != null; unpark()) {
            view.wrap(fragment.bytes);
            reassembly.append(view, 0, fragment.end);
        }
        return reassembly.isWhole();
    }

    private void deliverWhole(MessageSink sink) {
        Chunk message = reassembly.message();
        view.wrap(message.bytes, 0, message.end);
        deliveredMessages++;
        try {
            Throwable rejection = sink.onMessage(host.origin(), view, 0, message.end);
            if (rejection != null) {
                reject(rejection);
            }
        } finally {
            view.wrap(EMPTY);
            reassembly.release();
        }
    }

    private void deliverFirstParked(MessageSink sink) {
        Chunk chunk = Objects.requireNonNull(parked.first());
        if (chunk.fragmented) {
            reassembly.begin(chunk.messageBytes);
            return;
        }
        view.wrap(chunk.bytes, 0, chunk.end);
        chunk.start = deliver(sink, chunk.start, chunk.end);
        if (chunk.start == chunk.end) {
            unpark();
        }
    }

    private void unpark() {
        pool.give(Objects.requireNonNull(parked.poll()));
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
        return !isEmpty() && !reassembly.isFilling();
    }

    boolean isEmpty() {
        return parked.isEmpty() && !reassembly.isFilling() && !reassembly.isWhole();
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

    /** Grows with each frame of messages. */
    long arrivalProgress() {
        return receivedMessages + fragments;
    }

    void sample(Sample sample) {
        sample.add(Counter.MESSAGES_RECEIVED, receivedMessages);
        sample.add(Counter.BYTES_RECEIVED, receivedBytes);
        if (needsSubscriber()) {
            sample.stalledBy(Stall.LOCAL_SUBSCRIBER);
        } else if (reassembly.isFilling() && !reassembly.isReserved()) {
            sample.stalledBy(Stall.LOCAL_MEMORY);
        }
    }

    boolean isMidMessage() {
        return missingBytes != 0;
    }

    /**
     * Returns for how many checks the peer has left a reserved message half built. Its credits are no excuse: each
     * fragment frees what it spent, so it lacks them only if it withholds the echo or the credit that a grant needs.
     */
    int checkMidMessage() {
        return midMessage.check(reassembly.isFilling() && reassembly.isReserved(), fragments);
    }

    /** No more frames follow. The first end stands. */
    void end(@Nullable Throwable cause) {
        if (!ended) {
            ended = true;
            failure = cause;
        }
    }

    /** No more frames can arrive. What it holds can still be taken, but may never be, so it stops counting. */
    void leaveBudget() {
        window.close();
        window.forgive();
        reassembly.leaveBudget();
        if (reassembly.isFilling()) {
            host.wake(); // it may have been waiting for the budget
        }
    }

    /** Delivers nothing more, even of the frame in hand. {@link #discard} must follow. Any thread may call. */
    void mute() {
        muted = true;
    }

    /** Drops what waits and all that still comes. Subscribers get {@code cause}, unless they have had everything. */
    void discard(Throwable cause) {
        discarding = true;
        drop();
        if (!ended || (droppedAny && failure == null)) {
            ended = true;
            failure = cause;
        }
    }

    private void drop() {
        droppedAny |= !isEmpty();
        reassembly.release();
        while (!parked.isEmpty()) {
            unpark();
        }
    }
}
