package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.counters.Stall;
import java.util.Set;
import java.util.function.Supplier;

/** The sending side of a stream: it takes messages for as long as its {@link Sends} allow, and passes them to its framing. */
public final class SendStream {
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
    private final Sends sends;
    private final int payloadBytes;
    private final int maxMessageBytes;
    private final int maxBatch;

    /** Where the next message that is written will probably go. Threads race for it, and a wrong guess only takes longer. */
    private OpenFrame lastFrame;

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
        this.sends = new Sends(host, outbound, budget, newExcessCount());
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

    public Sends sends() {
        return sends;
    }

    /** Takes the message if there is room. */
    public <T> boolean trySend(T value, Encoder<? super T> encoder) {
        sends.goOn();
        return !sends.isSealed()
                && lastFrame.hasRoomFor(writability)
                && !sends.isClosedToThisThread()
                && append(value, encoder, true);
    }

    /**
     * Whether there is room for a message, or no point in waiting for any, as {@link #write} refuses all. If neither, the
     * {@linkplain #onWritable listener} will run once that changes.
     */
    public boolean isWritable() {
        return sends.isSealed() || writability.tryAcquire();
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
        return !sends.isClosedToThisThread() && append(value, encoder);
    }

    /** As {@link #write}, for a call that is running, and so may go on while the stream is closing. */
    public <T> boolean append(T value, Encoder<? super T> encoder) {
        return append(value, encoder, false);
    }

    private <T> boolean append(T value, Encoder<? super T> encoder, boolean mayRefuse) {
        int maxLength = BufferClaim.maxLength(value, encoder);
        OpenFrame frame = lastFrame;
        int length;
        if (frame.takes(maxLength) || frame.tryMakeRoom(maxLength)) {
            length = frame.append(value, encoder, maxLength, maxLength, false);
        } else if (mayRefuse && memory.isOverHardLimit(maxLength)) {
            return false;
        } else {
            length = outbound.append(value, encoder, maxLength);
            onSlowAppend();
        }
        return length != OutboundBuffer.SEALED;
    }

    @SuppressWarnings("ReferenceEquality")
    private void onSlowAppend() {
        sends.markShared();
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
            writability.update(outbound, sends.isSealed() ? Long.MAX_VALUE : waiting.leftMessages());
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
        Set<SendDemand> failing = sends.toSet();
        waiting.arriving().forEach(failing::remove);
        boolean told = false;
        for (SendDemand send : failing) {
            told |= send.end(reason.get());
        }
        return told;
    }

    /** Keeps no buffer reachable that it has given back. */
    public void trim() {
        outbound.trim();
        forgetFrames();
    }

    private void forgetFrames() {
        lastFrame = open;
        sends.toSet().forEach(SendDemand::forgetFrame);
    }
}
