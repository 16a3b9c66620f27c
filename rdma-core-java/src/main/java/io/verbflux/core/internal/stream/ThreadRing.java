package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.PACKET_PAYLOAD_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.eventloop.Timers;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A ring of frames that one thread fills, as the loop does its own. Others never wait for that thread: they copy out what it
 * has committed. A cache line that has to come from another core costs as much as several messages, so the two sides share
 * only the frames and a counter each. Only that thread calls, unless a method says otherwise.
 *
 * <p>A fence after each commit ensures that either the thread sees that the loop has stopped watching, or the loop sees the
 * message. That is almost half of a message's cost. So while frames keep coming the loop <em>polls</em>, in each pump and by a
 * timer, and a send's messages need no fence. The loop also polls before it appends, and when it learns of a send's end.
 *
 * <p>A <em>mark</em> is a point in the ring: how many messages came before it in all, and how many bytes in its frame.
 */
final class ThreadRing {
    /** Two more than a send may have closed, its own room included, so that it is paused before the ring is full. */
    static final int FRAMES = StreamFraming.COVERED_FRAMES + SendDemand.MIN_HOT_BYTES / PACKET_PAYLOAD_BYTES + 2;

    static final int BYTES = FRAMES * BUFFER_BYTES;

    /** While frames are in flight, their completion calls for a pump. That may take long, so this many frames do too. */
    private static final int FRAMES_PER_WAKE = 8;

    private static final long POLL_NS = 1_000_000;

    /** A closed frame has the mark of its end in front of its payload. */
    private static final int MARK_BYTES = Long.BYTES;

    // The indexes of the counters. The thread's and the others' are on cache lines of their own.
    private static final int CLOSED_FRAMES = 8;
    private static final int TAKEN_FRAMES = 24;
    private static final int TAKEN = 25;
    private static final int CLOSED_AT_TRIM = 26;
    private static final int CLOSED_AT_POLL = 27;
    private static final int IS_POLLED = 28;
    private static final int COUNTERS = 40;

    private static final long ENCODING = 1;

    private static final AtomicLongFieldUpdater<Frame> COMMITTED =
            AtomicLongFieldUpdater.newUpdater(Frame.class, "committed");

    /** The open frame, with all else that a message needs. After a fence, each pointer that is followed takes its full time. */
    final class Frame extends OpenFrame {
        /** The mark of the last message, and in the lowest bit whether another is being encoded. */
        volatile long committed;

        /** Whether the loop will look at the ring again without being told. */
        private volatile boolean isWatched;

        /** Whether it will do so at least once more, even after it has stopped watching. */
        private volatile boolean willBePolled;

        private boolean hasFoundRoom;

        private Frame(int payloadBytes, int maxMessageBytes) {
            super(payloadBytes, maxMessageBytes);
        }

        @Override
        boolean tryMakeRoom(int messageBytes) {
            if (!isWriter()) {
                return false;
            }
            hasFoundRoom = false;
            return messageBytes <= maxLength && (prepare(messageBytes) || tryOpenNext());
        }

        @Override
        <T> int append(T value, Encoder<? super T> encoder, int maxLength, int room, boolean isInSend) {
            COMMITTED.lazySet(this, committed | ENCODING);
            int length;
            try {
                length = isWriter() ? super.append(value, encoder, maxLength, room, isInSend) : -1;
            } catch (Throwable t) {
                committed = mark();
                owner.wakeIfSealed();
                throw t;
            }
            COMMITTED.lazySet(this, mark());
            if (!(isInSend && willBePolled)) {
                VarHandle.fullFence();
            }
            if (length < 0) {
                return owner.append(value, encoder, maxLength);
            }
            return isWatched || owner.report(ThreadRing.this) ? length : OutboundBuffer.SEALED;
        }

        @Override
        boolean hasRoomFor(Writability writability) {
            if (!isWriter()) {
                return writability.tryAcquire();
            }
            if (!hasFoundRoom) {
                hasFoundRoom = writability.isCovered() || writability.tryAcquire();
            }
            return hasFoundRoom;
        }

        private long mark() {
            return (long) messages() << Integer.SIZE | (long) end() << 1;
        }
    }

    private final AtomicLongArray counters = new AtomicLongArray(COUNTERS);
    private final byte[] bytes = new byte[BYTES];
    private final UnsafeBuffer memory = new UnsafeBuffer(bytes);
    private final ConcurrentOutboundBuffer owner;
    private final SendHost host;
    private final Frame frame;
    private final int maxLength;

    /** The loop's. */
    private final Timers.@Nullable Timer pollTimer;

    ThreadRing(ConcurrentOutboundBuffer owner, SendHost host, int payloadBytes, int maxMessageBytes) {
        this.owner = owner;
        this.host = host;
        maxLength = Math.min(maxLength(payloadBytes), maxMessageBytes);
        frame = new Frame(payloadBytes, maxMessageBytes);
        frame.setWriter(Thread.currentThread());
        frame.moveTo(memory, MARK_BYTES, 0, 0);
        counters.set(CLOSED_AT_TRIM, -1);
        pollTimer = host.newTimer(this::poll);
    }

    /** A longer message begins no frame here, as it may leave the last one too empty. */
    static int maxLength(int payloadBytes) {
        return payloadBytes / 16 - 1;
    }

    /** Any thread may call. */
    OpenFrame frame() {
        return frame;
    }

    private boolean tryOpenNext() {
        long current = counters.getPlain(CLOSED_FRAMES);
        if (closedFrames() == FRAMES - 1) {
            return false;
        }
        int next = offsetOf(current + 1);
        // This fetches all its lines from the loop's core at once. Each fence would else wait for one.
        Arrays.fill(bytes, next, next + BUFFER_BYTES, (byte) 0);
        memory.putLong(offsetOf(current), frame.mark());
        counters.setRelease(CLOSED_FRAMES, current + 1);
        frame.moveTo(memory, next + MARK_BYTES, 0, frame.messages());
        if ((current + 1) % FRAMES_PER_WAKE == 0) {
            host.wake();
        }
        return true;
    }

    private static int messagesOf(long mark) {
        return (int) (mark >>> Integer.SIZE);
    }

    private static int endOf(long mark) {
        return (int) mark >>> 1;
    }

    private static int offsetOf(long frameNumber) {
        return (int) (frameNumber % FRAMES) * BUFFER_BYTES;
    }

    /** Those that are not taken yet. Any thread may call. */
    int closedFrames() {
        long taken = counters.getAcquire(TAKEN_FRAMES);
        return (int) (counters.getAcquire(CLOSED_FRAMES) - taken);
    }

    /** The loop calls, as for the next two, when it takes a full frame. */
    void startPolling() {
        if (pollTimer != null && !isPolled()) {
            counters.setPlain(IS_POLLED, 1);
            pollTimer.start(POLL_NS);
            frame.willBePolled = true;
        }
    }

    boolean isPolled() {
        return counters.getPlain(IS_POLLED) != 0;
    }

    /** The last poll comes a period after the thread was told to use fences again. */
    private void poll() {
        owner.pollRing();
        long closed = counters.get(CLOSED_FRAMES);
        boolean isBusy = counters.getAndSet(CLOSED_AT_POLL, closed) != closed;
        if (isBusy || frame.willBePolled) {
            Objects.requireNonNull(pollTimer).start(POLL_NS);
        } else {
            counters.setPlain(IS_POLLED, 0);
        }
        frame.willBePolled = isBusy;
    }

    // Any thread may call the methods from here on, with the owner's lock.

    void setWatched(boolean watched) {
        frame.isWatched = watched;
    }

    /** Its thread begins no more messages here, and reports one that it has begun. */
    void revoke() {
        frame.setWriter(null);
        setWatched(false);
    }

    boolean isEncoding() {
        return (frame.committed & ENCODING) != 0;
    }

    /** Whether no frame was filled since the last call. */
    boolean isUnused() {
        long closed = counters.get(CLOSED_FRAMES);
        return counters.getAndSet(CLOSED_AT_TRIM, closed) == closed && !isPolled();
    }

    int waitingMessages() {
        return messagesUpTo(frame.committed);
    }

    /** Whether messages wait in a closed frame. */
    boolean hasClosedFrame() {
        return freeTakenFrames() != 0;
    }

    /** Gives its thread back the closed frames in which nothing waits, and returns how many others there were. */
    int freeTakenFrames() {
        long closed = counters.get(CLOSED_FRAMES);
        long oldest = counters.getPlain(TAKEN_FRAMES);
        while (oldest != closed && messagesUpTo(memory.getLong(offsetOf(oldest))) == 0) {
            counters.setPlain(TAKEN, counters.getPlain(TAKEN) & -1L << Integer.SIZE);
            counters.setRelease(TAKEN_FRAMES, ++oldest);
        }
        return (int) (closed - oldest);
    }

    /** The mark behind what waits in the oldest frame. */
    long nextMark() {
        while (!hasClosedFrame()) {
            long committed = frame.committed;
            if (closedFrames() == 0) {
                return committed;
            }
        }
        return memory.getLong(offsetOf(counters.getPlain(TAKEN_FRAMES)));
    }

    int messagesUpTo(long mark) {
        return messagesOf(mark) - messagesOf(counters.getPlain(TAKEN));
    }

    /** There must be a message before that mark. */
    int bytesUpTo(long mark) {
        return endOf(mark) - endOf(counters.getPlain(TAKEN));
    }

    /** Copies out the messages up to the {@link #nextMark}. */
    void takeUpTo(long mark, MutableDirectBuffer target, int offset) {
        int from = offsetOf(counters.getPlain(TAKEN_FRAMES)) + MARK_BYTES + endOf(counters.getPlain(TAKEN));
        target.putBytes(offset, bytes, from, bytesUpTo(mark));
        counters.setPlain(TAKEN, mark);
    }
}
