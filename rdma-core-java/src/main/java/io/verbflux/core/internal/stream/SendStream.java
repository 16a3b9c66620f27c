package io.verbflux.core.internal.stream;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.ChunkPool;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.SendDemand.Mark;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The sending side of a stream: it turns messages into frames, and paces the sends that feed it. */
public final class SendStream {
    private static final int KEPT_UNFRAMED_CHUNKS = 16;

    private final Host host;
    private final Framing framing;
    private final OutboundBuffer outbound;
    private final int payloadBytes;

    /** Guarded by this. */
    private final Set<SendDemand> sends = new LinkedHashSet<>();

    private final ArrayDeque<Mark> noticed = new ArrayDeque<>();
    private volatile boolean hasNoticed;

    /** Why the stream takes no more messages, once that is so. */
    private volatile @Nullable Supplier<RuntimeException> refusal;

    /** Why it takes no new send from any thread but the loop, once it is waiting to be sealed. */
    private volatile @Nullable Supplier<RuntimeException> closing;

    /** Whether a send has failed, or was cancelled halfway, and the sender has not gone on since. */
    private volatile boolean unfinished;

    /** Marks by position in the outbound buffer, and then those of finished sends by position in the send queue. */
    private final ArrayDeque<Mark> awaitingRoom = new ArrayDeque<>();

    private final ArrayDeque<Mark> awaitingCompletion = new ArrayDeque<>();
    private long lastPosted;

    /** Whether the loop is inside this stream's request to a publisher. Another step always follows that. */
    private boolean isRequesting;

    private boolean postsFullFrames;

    SendStream(int index, Host host, Credits credits, ChunkPool pool, NegotiatedParams params) {
        this(
                host,
                new Framing.Frames(credits, credits.streamCredits(index)),
                pool,
                params.payloadBytes(),
                params.maxMessageBytes());
    }

    private SendStream(Host host, Framing framing, ChunkPool pool, int payloadBytes, int maxMessageBytes) {
        this.host = host;
        this.framing = framing;
        this.payloadBytes = payloadBytes;
        this.outbound = new OutboundBuffer(host, this, pool, payloadBytes, maxMessageBytes);
    }

    /** A stream that gives each message a SEND of its own, whenever the host has room. */
    public static SendStream unframed(Host host, int maxMessageBytes) {
        ChunkPool pool = new ChunkPool(FrameDescriptor.BUFFER_BYTES, KEPT_UNFRAMED_CHUNKS);
        return new SendStream(host, new Framing.Bare(), pool, FrameDescriptor.BUFFER_BYTES, maxMessageBytes);
    }

    /** Any thread may call. */
    public SendDemand newSend(ValueSource source) {
        return new SendDemand(this, outbound, source);
    }

    /** Returns why the stream does not take the send, or null if it does. */
    synchronized @Nullable Supplier<RuntimeException> add(SendDemand send) {
        sends.add(send);
        if (refusal != null && host.inLoop()) {
            unfinished = true; // it may have followed one that was running
        }
        Supplier<RuntimeException> reason = refusal != null || host.inLoop() ? refusal : closing;
        send.refused = reason != null;
        goOn();
        return reason;
    }

    /** A sender that sends again has dealt with what became of its earlier sends. */
    private void goOn() {
        if (isUnfinished() && closing == null && refusal == null) {
            markFinished();
        }
    }

    /** Takes the message if there is room. Any thread may call. */
    public <T> boolean trySend(T value, Encoder<? super T> encoder) {
        goOn();
        return outbound.hasRoom()
                && (closing == null || host.inLoop())
                && outbound.append(value, encoder, EncodeGuard.maxLength(value, encoder)) != OutboundBuffer.SEALED;
    }

    /**
     * Takes new sends only from the loop, where one that follows a running send starts: as in {@code
     * send(a).then(send(b))}. The first reason stands. Any thread may call.
     */
    synchronized void beginClosing(Supplier<RuntimeException> reason) {
        if (closing == null) {
            closing = reason;
        }
    }

    /** Whether any send that was taken has yet to end. */
    synchronized boolean hasSends() {
        return sends.stream().anyMatch(send -> !send.refused);
    }

    /** Takes no more messages, for the reason that it is closing. */
    void seal() {
        seal(Objects.requireNonNull(closing));
    }

    /** Takes no more messages. The first reason stands. Any thread may call. */
    public synchronized void seal(Supplier<RuntimeException> reason) {
        if (refusal == null) {
            refusal = reason;
            outbound.seal();
        }
    }

    /** Whether this thread is not the loop, and the peer has room for all that it has appended. */
    boolean mayRunAhead() {
        return !host.inLoop() && outbound.isCovered();
    }

    void notice(Mark mark) {
        synchronized (this) {
            noticed.add(mark);
            hasNoticed = true;
        }
        wake();
    }

    /** Sees to it that a step follows. Any thread may call. */
    void wake() {
        if (!isRequesting || !host.inLoop()) {
            host.wake();
        }
    }

    /** Returns false if the send was not there. */
    boolean remove(SendDemand send, boolean halfway) {
        boolean removed;
        synchronized (this) {
            removed = sends.remove(send);
            if (removed && halfway && !send.refused) {
                unfinished = true;
            }
        }
        if (closing != null) {
            host.wake();
        }
        return removed;
    }

    /** Whether its stream lacks values that the sender meant to send. */
    boolean isUnfinished() {
        return unfinished;
    }

    /** The sender has said that it is done, whatever became of its sends so far. */
    void markFinished() {
        unfinished = false;
    }

    void execute(Runnable task) {
        host.execute(task);
    }

    /**
     * Does one bounded piece of work, and returns whether there was any. From here on, only the loop may call.
     *
     * @param alone whether no other stream of the connection waits for its turn, so that a step may post several frames
     */
    public boolean step(boolean alone) {
        if (hasNoticed) {
            placeMarks();
        }
        if (outbound.waitingBytes() == 0) {
            outbound.absorb();
        }
        long waitingBytes = outbound.waitingBytes();
        Mark mark = awaitingRoom.peek();
        if (mark != null && isCovered(mark, waitingBytes)) {
            awaitingRoom.remove();
            if (mark == mark.send.topUp) {
                requestMore(mark.send, waitingBytes, alone);
            } else {
                mark.position = lastPosted;
                awaitingCompletion.add(mark);
            }
            return true;
        }
        return waitingBytes != 0 && tryPost();
    }

    private void requestMore(SendDemand send, long waitingBytes, boolean alone) {
        isRequesting = true;
        postsFullFrames = alone;
        try {
            send.requestMore(send.keepsPace() ? fillingValues(send, waitingBytes) : Long.MAX_VALUE);
        } finally {
            isRequesting = false;
        }
    }

    /** The open frame is full, and the next to be sent. If it goes out at once, its chunk is used again. */
    void onFrameFull() {
        if (isRequesting && postsFullFrames) {
            tryPost(true);
        }
    }

    /** Whether a little waits, as a reply does, and not the start of a bulk transfer. */
    boolean holdsLittle() {
        long waitingBytes = outbound.waitingBytes();
        return waitingBytes != 0 && waitingBytes <= payloadBytes / 4;
    }

    /** Posts one frame of what waits, if there is credit and room. */
    boolean tryPost() {
        return tryPost(false);
    }

    private boolean tryPost(boolean moreComes) {
        if (!framing.hasCredit() || !host.hasRoom()) {
            return false;
        }
        outbound.cover(framing.window() - 1);
        framing.post(host, outbound, moreComes);
        lastPosted = host.posted();
        return true;
    }

    /** Some window may have been given back. */
    void noteWindow() {
        outbound.cover(framing.window());
    }

    private void placeMarks() {
        synchronized (this) {
            hasNoticed = false;
            for (Mark mark; (mark = noticed.poll()) != null; ) {
                mark.send.countEmitted();
                outbound.absorb();
                mark.position = outbound.appendedBytes();
                awaitingRoom.add(mark);
            }
        }
    }

    /** A last frame that is under half full and has window may wait for the next batch to fill it. */
    private boolean isCovered(Mark mark, long waitingBytes) {
        return mark.position <= outbound.framedBytes()
                || (mark == mark.send.topUp
                        && waitingBytes <= payloadBytes / 2
                        && framing.window() > 1
                        && (framing.receiveCredits() != 0 || !mark.send.keepsPace()));
    }

    /**
     * How many of the send's values use up the receive credits or one pump, plus one as a backlog. With many streams,
     * any more would leave the cache before they were sent.
     */
    private long fillingValues(SendDemand send, long waitingBytes) {
        long valueBytes = send.averageBytes() + FrameDescriptor.LENGTH_PREFIX_BYTES;
        if (valueBytes > payloadBytes) {
            return Long.MAX_VALUE;
        }
        long frames = Math.min(Protocol.FRAMES_PER_PUMP, framing.receiveCredits());
        return frames * (payloadBytes / valueBytes) - waitingBytes / valueBytes + 1;
    }

    /** Completes the sends whose last message the peer's device holds. */
    public void completeSends() {
        for (Mark mark; (mark = awaitingCompletion.peek()) != null && mark.position <= host.completed(); ) {
            awaitingCompletion.remove();
            mark.send.end(null);
        }
    }

    public void sample(Sample sample) {
        outbound.sample(sample);
        if (outbound.isEmpty()) {
            return;
        }
        if (!framing.hasCredit()) {
            sample.stalledBy(framing.shortage());
        } else if (!host.hasRoom()) {
            sample.stalledBy(Stall.DEVICE);
        }
    }

    boolean hasBacklog() {
        return !outbound.isSettled();
    }

    /** Whether the peer's device holds every message that was taken. */
    public boolean isDelivered() {
        return outbound.isSettled() && lastPosted <= host.completed();
    }

    long framedBytes() {
        return outbound.framedBytes();
    }

    long sentMessages() {
        return outbound.sentMessages();
    }

    /**
     * Fails the sends whose publishers are still going, and returns whether there was one. The stream must be sealed.
     */
    public boolean cutPublishers() {
        Supplier<RuntimeException> reason = Objects.requireNonNull(refusal);
        boolean cut = false;
        for (SendDemand send : snapshot()) {
            cut |= !send.isPublisherDone() && send.end(reason.get());
        }
        return cut;
    }

    /**
     * Drops what waits, and fails the sends that it belonged to. The stream must be sealed.
     *
     * @param postedToo whether frames already posted may be lost as well
     * @return whether any send was told
     */
    public boolean abandon(Supplier<RuntimeException> reason, boolean postedToo) {
        placeMarks();
        for (Mark mark : awaitingRoom) {
            if (mark == mark.send.finish && mark.position <= outbound.framedBytes()) {
                mark.position = lastPosted;
                awaitingCompletion.add(mark);
            }
        }
        awaitingRoom.clear();
        outbound.clear();
        completeSends();
        if (postedToo) {
            awaitingCompletion.clear();
        }
        Set<SendDemand> failing = snapshot();
        awaitingCompletion.forEach(mark -> failing.remove(mark.send));
        boolean told = false;
        for (SendDemand send : failing) {
            told |= send.end(reason.get());
        }
        return told;
    }

    private synchronized Set<SendDemand> snapshot() {
        return new LinkedHashSet<>(sends);
    }

    public void trimIfUnused() {
        outbound.trimIfUnused();
    }
}
