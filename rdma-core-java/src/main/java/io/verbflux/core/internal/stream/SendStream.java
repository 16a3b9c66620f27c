package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.counters.Stall;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The sending side of a stream: it takes sends and messages until it is sealed, and passes them to its framing. */
public final class SendStream {
    /** What writes to a stream without being a send, and yet counts as one when the connection ends. The loop calls. */
    public interface Work {
        boolean isRunning();

        /** Its grace is over, or the connection has ended. */
        void cut(Throwable cause);
    }

    /** No run begins with this header. */
    public static final long NO_RUN_HEADER = 0;

    private final SendHost host;
    private final Framing framing;
    private final OutboundMemory memory;
    private final SendBudget budget;
    private final OutboundBuffer outbound;
    private final OpenFrame open;
    private final Writability writability;
    private final WaitingSends waiting;
    private final int payloadBytes;
    private final int maxMessageBytes;
    private final int maxBatch;

    /** Where the next message that is written will probably go. Threads race for it, and a wrong guess only takes longer. */
    private OpenFrame lastFrame;

    /** Guarded by this. */
    private final Set<SendDemand> sends = new LinkedHashSet<>();

    /** Guarded by this: what waits of sends that were cancelled or have failed, but for the first of them. */
    private @Nullable ExcessCount leftovers;

    /** Why the stream takes no more messages, once that is so. */
    private volatile @Nullable Supplier<RuntimeException> refusal;

    /** Why it takes no new send from any thread but the loop, once it is waiting to be sealed. */
    private volatile @Nullable Supplier<RuntimeException> closing;

    /** Whether a send has failed, or was cancelled halfway, and the sender has not gone on since. */
    private volatile boolean unfinished;

    /** Guarded by this. */
    private boolean hadSend;

    /** Whether more than one send has used it, or anything else. */
    private volatile boolean isShared;

    private @Nullable Work work;

    SendStream(SendHost host, Framing framing, OutboundMemory memory, int payloadBytes, int maxMessageBytes) {
        this.host = host;
        this.framing = framing;
        this.memory = memory;
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
        this.budget = memory.account().budget();
        this.maxBatch = SendDemand.maxBatch(budget.maxOvershootBytes(), maxMessageBytes);
        this.outbound = new OutboundBuffer(host, framing, memory, payloadBytes, maxMessageBytes);
        this.open = outbound.open;
        this.lastFrame = open;
        this.writability = new Writability(host, framing, memory);
        this.waiting = new WaitingSends(host, framing, outbound, payloadBytes);
    }

    /** A stream that gives each message a SEND of its own, whenever the host has room. */
    public static SendStream unframed(SendHost host, BufferPool pool, BufferBudget budget, int maxMessageBytes) {
        int payloadBytes = BUFFER_BYTES - HEADER_BYTES;
        OutboundMemory memory =
                new OutboundMemory(pool, null, budget.sending().newAccount(false, host::wake), payloadBytes);
        return new SendStream(host, new BareFraming(host, memory), memory, payloadBytes, maxMessageBytes);
    }

    /** Any thread may call, as for all methods up to {@link #step}. */
    public SendDemand newSend(ValueSource source) {
        return new SendDemand(this, waiting, outbound, memory, payloadBytes, source);
    }

    /** Returns why the stream does not take the send, or null if it does. */
    synchronized @Nullable Supplier<RuntimeException> add(SendDemand send) {
        sends.add(send);
        if (hadSend) {
            markShared();
        }
        hadSend = true;
        if (refusal != null && host.inLoop()) {
            unfinished = true; // it may have followed one that was running
        }
        Supplier<RuntimeException> reason = refusal != null || host.inLoop() ? refusal : closing;
        send.refused = reason != null;
        if (reason == null && (reason = refusalForLeftovers()) != null) {
            unfinished = true;
        } else {
            goOn();
        }
        return reason;
    }

    /** That much still waits of a send that has ended early. */
    synchronized void addLeftovers(long bytes) {
        if (bytes > 0) {
            leftovers = leftovers == null ? newExcessCount() : leftovers;
            leftovers.add(leftovers.restartIfLeft() ? 0 : bytes);
        }
    }

    /** Each send may add a value to a full stream, so a caller that times out and tries again would fill the heap. */
    private @Nullable Supplier<RuntimeException> refusalForLeftovers() {
        long bytes = leftovers == null ? 0 : leftovers.bytes();
        long limitBytes = Math.max(BufferBudget.SMALL_MESSAGE_BYTES, budget.overshootBytes());
        return bytes <= limitBytes
                ? null
                : () -> new ResourceLimitException("the peer has yet to take " + bytes
                        + " bytes of sends that were cancelled or have failed, and the limit is " + limitBytes
                        + ". Send again later, dispose the connection, or raise maxBufferedBytes.");
    }

    /** A sender that sends again has dealt with what became of its earlier sends. */
    private void goOn() {
        if (isUnfinished() && closing == null && refusal == null) {
            markFinished();
        }
    }

    /** Takes the message if there is room. */
    public <T> boolean trySend(T value, Encoder<? super T> encoder) {
        goOn();
        return refusal == null && lastFrame.hasRoomFor(writability) && takesWrites() && append(value, encoder, true);
    }

    /**
     * Whether there is room for a message, or no point in waiting for any, as {@link #write} refuses all. If neither, the
     * {@linkplain #onWritable listener} will run once that changes.
     */
    public boolean isWritable() {
        return refusal != null || writability.tryAcquire();
    }

    /** Has the {@linkplain #onWritable listener} run as after a refusal: in the next pump that finds room, when the loop has posted and polled. */
    public void awaitWritable() {
        writability.await();
    }

    /** Sets what the loop runs when a stream that was not writable is so again. It must not throw. */
    public void onWritable(Runnable listener) {
        writability.setListener(listener);
    }

    /** Takes the message, room or not. Returns false if the stream is ending. Throws what the encoder throws. */
    public <T> boolean write(T value, Encoder<? super T> encoder) {
        return takesWrites() && append(value, encoder);
    }

    private boolean takesWrites() {
        return closing == null || host.inLoop();
    }

    /** As {@link #write}, for {@link Work} that is running, and so may go on while the stream is closing. */
    public <T> boolean append(T value, Encoder<? super T> encoder) {
        return append(value, encoder, false);
    }

    private <T> boolean append(T value, Encoder<? super T> encoder, boolean mayRefuse) {
        int maxLength = BufferClaim.maxLength(value, encoder);
        OpenFrame frame = lastFrame;
        int length;
        if (frame.takes(maxLength) || frame.tryMakeRoom(maxLength)) {
            length = frame.append(value, encoder, maxLength, maxLength);
        } else if (mayRefuse && memory.isOverHardLimit(maxLength)) {
            return false;
        } else {
            length = outbound.append(value, encoder, maxLength);
            onSlowAppend();
        }
        return length != OutboundBuffer.SEALED;
    }

    private void markShared() {
        if (!isShared) {
            isShared = true;
        }
    }

    boolean isShared() {
        return isShared;
    }

    @SuppressWarnings("ReferenceEquality")
    private void onSlowAppend() {
        markShared();
        OpenFrame frame = outbound.frameOfThisThread();
        if (lastFrame != frame) {
            lastFrame = frame;
        }
    }

    /**
     * Adds the value to a run, if this is the loop and the open frame has room. Returns whether it did. A run is one
     * message: that header, and then values that each follow their length. Throws what the encoder throws.
     */
    public <T> boolean tryAppendToRun(long header, T value, Encoder<? super T> encoder, int maxLength) {
        boolean takes = open.takesInRun(header, maxLength)
                || (header != NO_RUN_HEADER && outbound.tryBeginRun(header, maxLength));
        if (takes) {
            open.appendToRun(value, encoder, maxLength);
        }
        return takes;
    }

    /** Whether the loop is inside an encoder that writes to the open frame. The loop calls. */
    public boolean isEncoding() {
        return open.isBusy();
    }

    /** Sets how much may wait in a stream that is writable: 64 KiB at first. */
    public void setHighWater(int bytes) {
        writability.setHighWater(bytes);
    }

    /** Has a graceful end wait for that work. The loop calls. */
    public void keepOpenFor(Work running) {
        work = running;
    }

    /** That work has stopped running. */
    public void onWorkDone() {
        if (closing != null) {
            host.wake();
        }
    }

    /** Whether it takes no more messages. */
    public boolean isSealed() {
        return refusal != null;
    }

    /** Whether it holds less than that many times its high water. Unlike {@link #isWritable}, this only looks. */
    public boolean holdsLessThanHighWater(int times) {
        return writability.holdsLessThanHighWater(times);
    }

    /** Says how long its next message will be, so that it is not writable while its server leaves such ones. */
    public void expect(int lengthBytes) {
        writability.expect(lengthBytes);
    }

    /** Whether its server leaves messages of that length now. */
    public boolean isOverdrawn(int lengthBytes) {
        return memory.account().isOverdrawn(lengthBytes);
    }

    /** The opposite. After a refusal, the {@linkplain #onWritable listener} will run. */
    public boolean mayTake(int lengthBytes) {
        if (isOverdrawn(lengthBytes)) {
            writability.expect(lengthBytes);
            writability.await();
            return false;
        }
        return true;
    }

    /** How many values of that length to ask a publisher for at once. */
    public int batchOf(int lastLength) {
        return SendDemand.batch(lastLength, maxBatch(), payloadBytes / 2);
    }

    /** The most values to ask a publisher for at once. */
    public int maxBatch() {
        long overshootBytes = budget.overshootBytes();
        return overshootBytes >= (long) maxBatch * maxMessageBytes
                ? maxBatch
                : SendDemand.maxBatch(overshootBytes, maxMessageBytes);
    }

    /** Whether it holds less than its part of the runtime's share for sending. */
    public boolean holdsLessThanItsPart() {
        return memory.holdsLessThan(Long.MAX_VALUE);
    }

    /** For one writer. */
    public ExcessCount newExcessCount() {
        return new ExcessCount(framing, memory);
    }

    /** Counts values that a publisher has emitted when asked, and returns whether the loop should move on. The loop calls. */
    public boolean countValues(int values) {
        return framing.countValues(values);
    }

    public int maxMessageBytes() {
        return maxMessageBytes;
    }

    public boolean inLoop() {
        return host.inLoop();
    }

    /** The memory of the messages that the peer does not have yet. */
    public long heldBytes() {
        return memory.heldBytes();
    }

    /** How much of that counts against the runtime's share for sending. The rest is in a ring, which counts as a whole elsewhere. */
    public long heldShareBytes() {
        return memory.heldShareBytes();
    }

    long sentBytes() {
        return framing.sentBytes();
    }

    long coveredBytes() {
        return framing.coveredBytes();
    }

    /**
     * Takes new sends only from the loop, where one that follows a running send starts: as in {@code
     * send(a).then(send(b))}. The first reason stands.
     */
    synchronized void beginClosing(Supplier<RuntimeException> reason) {
        if (closing == null) {
            closing = reason;
        }
    }

    /** Closes and seals it, as far as the other is. */
    void followEndOf(SendStream other) {
        Supplier<RuntimeException> whyClosing = other.closing;
        Supplier<RuntimeException> whyRefusing = other.refusal;
        if (whyClosing != null) {
            beginClosing(whyClosing);
        }
        if (whyRefusing != null) {
            seal(whyRefusing);
        }
    }

    /** Whether any send that was taken has yet to end. */
    synchronized boolean hasSends() {
        return (work != null && work.isRunning()) || sends.stream().anyMatch(send -> !send.refused);
    }

    /** Takes no more messages, for the reason that it is closing. */
    void seal() {
        seal(Objects.requireNonNull(closing));
    }

    /** Takes no more messages. The first reason stands. */
    public synchronized void seal(Supplier<RuntimeException> reason) {
        if (refusal == null) {
            refusal = reason;
            outbound.seal();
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

    /** Runs the task on the loop, later. */
    public void execute(Runnable task) {
        host.execute(task);
    }

    /**
     * Does one bounded piece of work, and returns whether there was any. From here on, only the loop may call.
     *
     * @param alone whether no other stream of the connection waits for its turn, so that a step may post several frames
     */
    public boolean step(boolean alone) {
        waiting.takeNotices();
        if (outbound.first() == null) {
            outbound.absorbToSend();
        }
        // A publisher may fill the open frame further, but what is closed goes first.
        return (outbound.first() != null && framing.tryPost(outbound, waiting.hasPaused()))
                || (waiting.hasPaused() && waiting.tryResume(alone))
                || framing.tryPost(outbound, false);
    }

    /** Whether a little waits, as a reply does, and not the start of a bulk transfer. */
    boolean holdsLittle() {
        return outbound.isInPlace() && outbound.open.end() <= payloadBytes / 4;
    }

    /** Completes the sends whose last message the peer's device holds, and tells a writer of room. */
    public void completeSends() {
        waiting.complete();
        if (writability.isAwaited()) {
            writability.update(outbound, refusal == null ? waiting.leftMessages() : Long.MAX_VALUE);
        }
    }

    public void sample(Sample sample) {
        sample.add(Counter.MESSAGES_SENT, framing.sentMessages());
        sample.add(Counter.BYTES_SENT, framing.sentBytes());
        Stall stall = framing.stall(outbound);
        if (stall != null) {
            sample.stalledBy(stall);
        }
    }

    boolean waitsForBurst() {
        return waiting.waitsForBurst();
    }

    boolean hasBacklog() {
        return !outbound.isSettled() || framing.firstUnreleased() != Long.MAX_VALUE;
    }

    /** Whether the peer's device holds every message that was taken. */
    public boolean isDelivered() {
        return !hasBacklog() && framing.lastPosted() <= host.completed();
    }

    long progress() {
        return framing.progress();
    }

    /** How many messages it has begun to send. */
    long sentMessages() {
        return outbound.framedMessages();
    }

    /**
     * Fails the sends whose publishers are still going, and returns whether there was one. The stream must be sealed.
     */
    public boolean cutPublishers() {
        Supplier<RuntimeException> reason = Objects.requireNonNull(refusal);
        boolean cut = cutWork(reason);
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
        waiting.takeNotices();
        completeSends();
        waiting.abandon(postedToo);
        outbound.clear();
        forgetFrames();
        framing.abandon();
        Set<SendDemand> failing = snapshot();
        waiting.arriving().forEach(failing::remove);
        boolean told = cutWork(reason);
        for (SendDemand send : failing) {
            told |= send.end(reason.get());
        }
        return told;
    }

    private boolean cutWork(Supplier<RuntimeException> reason) {
        boolean running = work != null && work.isRunning();
        if (work != null) {
            work.cut(reason.get());
        }
        return running;
    }

    private synchronized Set<SendDemand> snapshot() {
        return new LinkedHashSet<>(sends);
    }

    /** Keeps no buffer reachable that it has given back. */
    public void trim() {
        outbound.trim();
        forgetFrames();
    }

    private synchronized void forgetFrames() {
        lastFrame = open;
        sends.forEach(SendDemand::forgetFrame);
    }
}
