package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameType;
import io.rsocket.frame.RequestNFrameCodec;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.Executor;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Operators;

/**
 * Passes the peer's demand to this end's publishers as there is room, by lowering the count in a request and making
 * REQUEST_N frames for the rest.
 *
 * <p>Only a lazy publisher is paced: one that emits inside the request, on the loop, which can send nothing meanwhile. Any
 * other may be hot, and fail or drop values without demand. So it is given all of the peer's inside its first {@code
 * onNext}. Sooner is not safe, as RSocket ends the connection for a REQUEST_N that precedes {@code onSubscribe}.
 *
 * <p>Only the loop calls, unless a method says otherwise. No user code runs under this object's lock.
 */
final class DemandPacer {
    private static final int MAX_BATCH = 16;
    private static final int BATCH_BYTES = 64 << 10;
    private static final int BATCHES_PER_TURN = 64;

    private static final String CHANNEL_REQUESTER = "io.rsocket.core.RequestChannelRequesterFlux";

    /** The wait is bounded because the loop may be in a handler that needs a lock of the emitting thread's. */
    private static final long LAST_CHANCE_NS = 250_000_000;

    /** One publisher of this end. Guarded by the pacer. */
    private static final class Paced {
        final int streamId;

        /** The peer's demand that the publisher has not been given, or {@link Long#MAX_VALUE}. */
        long withheld;

        /** What it has been given and has not emitted. */
        long outstanding;

        /** Whether more fragments of the request follow, which look like values. */
        boolean isInRequest;

        /** The thread that opened the channel, for as long as it may be inside the request for the first value. */
        @Nullable
        Thread opener;

        boolean hasEmitted;
        boolean isHot;
        boolean isWaiting;
        long valueBytes;
        long lastValueBytes = 1;

        Paced(int streamId, boolean isInRequest) {
            this.streamId = streamId;
            this.isInRequest = isInRequest;
        }

        int batch() {
            return (int) Math.max(1, Math.min(MAX_BATCH, BATCH_BYTES / lastValueBytes));
        }

        /** Moves up to that much from withheld to outstanding, and returns how much. */
        int take(int most) {
            int count = (int) Math.min(withheld, most);
            withheld -= withheld == Long.MAX_VALUE ? 0 : count;
            outstanding += count;
            return count;
        }
    }

    private final Thread loopThread;
    private final Executor loop;
    private final ByteBufAllocator allocator;
    private final Routing routing;
    private final FrameSender sender;
    private final FrameReceiver receiver;

    /** Guarded by this. */
    private final Int2ObjectHashMap<Paced> streams = new Int2ObjectHashMap<>();

    /** Those that wait for room: the requesters of channels, and the responders. */
    private final List<ArrayDeque<Paced>> waiting = List.of(new ArrayDeque<>(1), new ArrayDeque<>(1));

    /** Whose request the loop is inside. */
    private @Nullable Paced requested;

    /** Whether RSocket is handling a frame of the peer's. */
    private boolean isAnswering;

    private boolean isTurnScheduled;

    /** Any thread may call. */
    DemandPacer(
            Thread loopThread,
            Executor loop,
            ByteBufAllocator allocator,
            Routing routing,
            FrameSender sender,
            FrameReceiver receiver) {
        this.loopThread = loopThread;
        this.loop = loop;
        this.allocator = allocator;
        this.routing = routing;
        this.sender = sender;
        this.receiver = receiver;
    }

    /** Never one, or a hot publisher that starts with its latest value would pass for lazy. */
    private int firstBatch() {
        return sender.isShortOfMemory() ? 2 : MAX_BATCH;
    }

    private boolean mayPace() {
        return routing.mayChangeFrames() && receiver.takesAll();
    }

    /** Gives RSocket the frame, or keeps the demand that it brings. The caller releases the frame. */
    void onReceived(int streamId, FrameType type, ByteBuf frame) {
        Paced starting = null;
        switch (type) {
            case REQUEST_STREAM, REQUEST_CHANNEL -> starting = onRequest(streamId, frame);
            case NEXT, NEXT_COMPLETE -> starting = onPayload(streamId, frame);
            case CANCEL, ERROR -> forget(streamId);
            case REQUEST_N -> {
                if (withhold(streamId, frame)) {
                    return;
                }
            }
            default -> {}
        }
        isAnswering = true;
        try {
            if (starting == null) {
                receiver.onNext(frame.retain());
            } else {
                request(starting, frame.retain());
            }
        } finally {
            isAnswering = false;
        }
        if (starting != null) {
            resume();
        }
    }

    /** The count that follows the header. Its highest value means no limit. */
    private static long countOf(ByteBuf frame) {
        int count = frame.getInt(FrameHeaderCodec.size());
        return count == Integer.MAX_VALUE ? Long.MAX_VALUE : count;
    }

    /** Returns the publisher that this frame starts, if it does. */
    private synchronized @Nullable Paced onRequest(int streamId, ByteBuf frame) {
        if (!mayPace() || routing.isOwn(streamId) || countOf(frame) <= 0 || streams.containsKey(streamId)) {
            return null;
        }
        Paced stream = new Paced(streamId, FrameHeaderCodec.hasFollows(frame));
        stream.withheld = countOf(frame);
        frame.setInt(FrameHeaderCodec.size(), stream.take(firstBatch()));
        streams.put(streamId, stream);
        return stream.isInRequest ? null : stream;
    }

    private @Nullable Paced onPayload(int streamId, ByteBuf frame) {
        if (routing.isOwn(streamId) || FrameHeaderCodec.hasFollows(frame)) {
            return null;
        }
        synchronized (this) {
            Paced stream = streams.get(streamId);
            if (stream == null || !stream.isInRequest) {
                return null;
            }
            stream.isInRequest = false;
            return stream;
        }
    }

    private synchronized void forget(int streamId) {
        Paced stream = streams.remove(streamId);
        if (stream != null) {
            stream.withheld = 0;
        }
    }

    private boolean withhold(int streamId, ByteBuf frame) {
        Paced stream;
        int first = 0;
        synchronized (this) {
            stream = streams.get(streamId);
            if (stream == null || stream.isHot || countOf(frame) <= 0) {
                return false;
            }
            stream.withheld = Operators.addCap(stream.withheld, countOf(frame));
            if (stream.outstanding <= 0 && !stream.hasEmitted) {
                first = stream.take(firstBatch()); // room or not, as it may be hot
            } else {
                awaitRoom(stream);
            }
        }
        if (first > 0) {
            request(stream, RequestNFrameCodec.encode(allocator, streamId, first));
        }
        resume();
        return true;
    }

    private void awaitRoom(Paced stream) {
        if (stream.outstanding <= 0 && stream.withheld > 0 && !stream.isWaiting) {
            stream.isWaiting = true;
            waiting.get(routing.isOwn(stream.streamId) ? 0 : 1).add(stream);
        }
    }

    /** Gives RSocket a frame that brings the publisher demand, and sees what it does with that. */
    private void request(Paced stream, ByteBuf frame) {
        requested = stream;
        try {
            receiver.onNext(frame);
        } finally {
            requested = null;
        }
        synchronized (this) {
            if (!stream.isHot && (stream.outstanding <= 0 || !stream.hasEmitted || stream.opener != null)) {
                awaitRoom(stream);
                return;
            }
            stream.isHot = true;
        }
        release(stream);
    }

    /** Lets the publishers that wait take turns, while there is room. */
    void resume() {
        for (int batches = 0; batches < BATCHES_PER_TURN; batches++) {
            boolean requester = resumeNext(waiting.get(0));
            if (!resumeNext(waiting.get(1)) && !requester) {
                return;
            }
        }
        if (!isTurnScheduled) {
            isTurnScheduled = true;
            loop.execute(() -> {
                isTurnScheduled = false;
                resume();
            });
        }
    }

    /** A publisher of long values that waits for the server's memory holds up no other. */
    private @Nullable Paced pollWithRoom(ArrayDeque<Paced> queue) {
        Paced first = queue.peek();
        Route route = first == null ? null : routing.routeOf(first.streamId, FrameType.NEXT);
        if (route == null || !sender.hasRoom(route, 0)) {
            return null;
        }
        for (int left = queue.size(); left > 0; left--) {
            Paced stream = queue.remove();
            if (sender.hasRoom(route, nextValueBytes(stream))) {
                return stream;
            }
            queue.add(stream);
        }
        return null;
    }

    private synchronized long nextValueBytes(Paced stream) {
        return stream.withheld == 0 ? 0 : stream.lastValueBytes;
    }

    private boolean resumeNext(ArrayDeque<Paced> queue) {
        Paced stream = pollWithRoom(queue);
        if (stream == null) {
            return false;
        }
        int count;
        synchronized (this) {
            stream.isWaiting = false;
            count = stream.take(sender.isShortOfMemory() ? 1 : stream.batch());
        }
        if (count > 0) {
            request(stream, RequestNFrameCodec.encode(allocator, stream.streamId, count));
        }
        return true;
    }

    /** Sends the frame, and notes what it says of its publisher. Any thread may call. */
    void send(int streamId, FrameType type, ByteBuf frame) {
        boolean inLoop = Thread.currentThread().equals(loopThread);
        Paced hot = null;
        switch (type) {
            case REQUEST_CHANNEL -> onOwnChannel(streamId, frame, inLoop);
            case NEXT -> hot = onValue(streamId, frame, inLoop ? requested : null);
            case COMPLETE, NEXT_COMPLETE, ERROR -> forget(streamId);
            case CANCEL -> {
                // A responder's only ends the requester's half of a channel.
                if (routing.isOwn(streamId)) {
                    forget(streamId);
                }
            }
            default -> {}
        }
        sender.send(routing.routeOf(streamId, type), frame, type == FrameType.NEXT_COMPLETE || (inLoop && isAnswering));
        if (hot != null) {
            releaseSoon(hot);
        }
    }

    private synchronized void onOwnChannel(int streamId, ByteBuf frame, boolean inLoop) {
        if (mayPace() && !FrameHeaderCodec.hasComplete(frame)) {
            Paced stream = new Paced(streamId, FrameHeaderCodec.hasFollows(frame));
            stream.opener = inLoop ? null : Thread.currentThread();
            streams.put(streamId, stream);
        }
    }

    /** Returns the publisher if it has emitted outside a request, and is still paced. */
    private synchronized @Nullable Paced onValue(int streamId, ByteBuf frame, @Nullable Paced inRequest) {
        Paced stream = streams.get(streamId);
        if (stream == null) {
            return null;
        }
        stream.valueBytes += frame.readableBytes();
        if (FrameHeaderCodec.hasFollows(frame)) {
            return null;
        }
        stream.lastValueBytes = stream.valueBytes;
        stream.valueBytes = 0;
        if (stream.isInRequest) {
            stream.isInRequest = false;
            return null;
        }
        stream.outstanding--;
        stream.hasEmitted = true;
        if (!Thread.currentThread().equals(stream.opener) || !isInsideChannelRequest()) {
            stream.opener = null;
            stream.isHot |= !stream.equals(inRequest);
        } else if (stream.outstanding <= 0) {
            loop.execute(() -> resume(stream));
        }
        return stream.isHot ? stream : null;
    }

    /** A lazy publisher serves new demand on the thread that is still inside it. Only the stack tells that from a hot one. */
    private static boolean isInsideChannelRequest() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getClassName().equals(CHANNEL_REQUESTER)
                        && frame.getMethodName().equals("request")));
    }

    private void resume(Paced stream) {
        synchronized (this) {
            awaitRoom(stream);
        }
        resume();
    }

    /**
     * On the emitting thread if it can, since a burst would use up the first batch before the loop has woken. With the
     * last value that it has demand for, that thread waits for the loop to finish the frame in hand.
     */
    private void releaseSoon(Paced stream) {
        boolean isLastChance;
        synchronized (this) {
            isLastChance = stream.outstanding == 0;
        }
        if (!receiver.tryRun(() -> giveAll(stream), isLastChance ? LAST_CHANCE_NS : 0)) {
            loop.execute(() -> release(stream));
        }
    }

    private void release(Paced stream) {
        receiver.tryRun(() -> giveAll(stream), Long.MAX_VALUE);
    }

    /** Gives a publisher all that was withheld. It is forgotten only once it has that, so that its thread can wait. */
    private void giveAll(Paced stream) {
        long left;
        synchronized (this) {
            left = stream.withheld;
            stream.withheld = 0;
        }
        while (left > 0) {
            long count = left == Long.MAX_VALUE ? left : Math.min(left, Integer.MAX_VALUE - 1);
            left -= count;
            receiver.onNext(RequestNFrameCodec.encode(allocator, stream.streamId, count));
        }
        forget(stream.streamId);
    }
}
