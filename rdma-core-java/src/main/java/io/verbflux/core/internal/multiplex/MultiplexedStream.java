package io.verbflux.core.internal.multiplex;

import io.verbflux.core.Encoder;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.ExcessCount;
import io.verbflux.core.internal.stream.SendStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One stream of a {@link Multiplexer}: messages in order in each direction, which move only against the other end's
 * demand. So it needs no buffer, and stops no other stream when it stalls. Any thread may call, but the methods from {@link #hasCredit}
 * to {@link #end} are the writer's, and serial.
 */
public final class MultiplexedStream {
    private static final long UNBOUNDED = Long.MAX_VALUE;
    private static final long NO_RUNS = SendStream.NO_RUN_HEADER;

    private static final int OWN_ROOM_BYTES = 32 << 10;

    // Each of these fields has one writer, so a call needs no fence. That would wait for the frame that it has just
    // filled.
    private static final VarHandle CREDIT = field("credit", long.class);
    private static final VarHandle OUTPUT_ENDED = field("outputEnded", boolean.class);
    private static final VarHandle CLOSED = field("closed", boolean.class);

    private final Multiplexer owner;
    private final SendStream smallOutput;
    private final long id;

    /** How many messages the peer has asked for in all, and for how many the writer has taken credit. */
    private volatile long credit;

    private long takenCredit;

    /** How many it expects to have asked for in the end. */
    private volatile long peersForecast;

    private volatile @Nullable Prefetcher prefetcher;

    /** Belongs to the {@link StreamTable}. */
    @Nullable
    MultiplexedStream nextInSlot;

    /** Its latest turn, which the loop gives and the writer uses. */
    volatile Carrier.@Nullable Turn turn;

    /** Whether it is in a carrier's queue, or waits to report. It saves looking for it there. The loop's. */
    boolean wasQueued;

    // The writer's.
    private @Nullable RecordEncoder offLoopRecords;
    private @Nullable ExcessCount excess;

    /** Whether its records go on the carrier for large messages. */
    private volatile boolean isLarge;

    /** The header of its runs, while it is open and on the small carrier. A run that races its close is only ignored. */
    private long runHeader;

    private volatile long writtenOnLarge;

    /** How many of those messages the peer has reported. */
    private volatile long arrivedAtPeer;

    private volatile boolean outputEnded;
    private volatile boolean closed;

    // The loop's, from here on.
    private @Nullable StreamListener listener;
    private boolean inputEnded;

    /** What the peer may still send, and the demand that it has yet to hear of. */
    private long granted;

    private long unreported;

    private long ownForecast;
    private boolean isForecastDue;

    /** The peer's messages that have come on the carrier for large ones, and whether it has yet to hear of that. */
    private long arrivedOnLarge;

    private boolean isArrivalDue;
    private boolean awaitsArrivals;
    private boolean hasCancelled;

    MultiplexedStream(Multiplexer owner, long id, long granted) {
        this.owner = owner;
        this.smallOutput = owner.carrier(false).output;
        this.id = id;
        this.granted = granted;
        this.runHeader = RecordDescriptor.header(id, RecordDescriptor.RUN);
    }

    private static VarHandle field(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(MultiplexedStream.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    /** Each end's ids rise in the order of opening. */
    public long id() {
        return id;
    }

    /** The loop calls, inside {@link Multiplexer.Acceptor#onOpen}. */
    public void listen(StreamListener streamListener) {
        listener = streamListener;
    }

    /** Whether the peer has asked for a message. Once it does, the listener is told. */
    public boolean hasCredit() {
        return credit != takenCredit;
    }

    /** Takes up to that much of the peer's demand, and returns how much. That many messages may be written. */
    public int takeCredit(int most) {
        int taken = (int) Math.min(credit - takenCredit, most);
        takenCredit += taken;
        return taken;
    }

    /** How many more messages the peer has asked for, or expects to. */
    public long untakenDemand() {
        long demand = demand();
        return demand == UNBOUNDED ? UNBOUNDED : demand - takenCredit;
    }

    /** The same, since the stream opened. Any thread may call, as for the next. */
    long demand() {
        return Math.max(credit, peersForecast);
    }

    long credit() {
        return credit;
    }

    /** Hands the writing over to a prefetcher, unless that has no room. Every message for which credit was taken must be written. */
    public @Nullable Prefetcher tryPrefetch(Prefetcher.Source source, int lastLength) {
        Prefetcher made = new Prefetcher(this, owner, source, takenCredit, lastLength);
        if (!made.canStart()) {
            return null;
        }
        prefetcher = made;
        return made;
    }

    /** How many values of that length to ask a publisher for at once. */
    public int batchOf(int length) {
        return smallOutput.batchOf(length);
    }

    /**
     * Whether there is room for messages of that length in all, and it is this stream's turn. If not, the listener is
     * told when to ask again.
     */
    public boolean tryAcquire(int length) {
        boolean isLong = Multiplexer.isLarge(length);
        if (isLarge && !isLong && !isCaughtUp()) {
            owner.onLoop(this::awaitArrivals);
            return false;
        }
        return carrierExpecting(length, isLong).admits(this, length);
    }

    /** Whether a writer that cannot wait may go on with messages of that length, out of turn. */
    public boolean hasSpareRoom(int length) {
        return carrierExpecting(length, Multiplexer.isLarge(length) || (isLarge && !isCaughtUp()))
                .hasSpareRoom();
    }

    private Carrier carrierExpecting(int length, boolean forLarge) {
        Carrier carrier = owner.carrier(forLarge);
        if (Multiplexer.isLarge(length)) {
            carrier.output.expect(length);
        }
        return carrier;
    }

    /**
     * Whether it may go on although other streams may have taken the spare room. It counts the bytes that it has written
     * since it last asked for room.
     */
    public boolean hasOwnRoom(long writtenBytes, int length) {
        if (isLarge && !isCaughtUp()) {
            return false;
        }
        excess = excess != null ? excess : smallOutput.newExcessCount();
        return excess.addAndGet(writtenBytes) + length <= OWN_ROOM_BYTES && smallOutput.holdsLessThanItsPart();
    }

    /** The most values that a publisher may owe. */
    public int maxBatch() {
        return smallOutput.maxBatch();
    }

    /** Counts values that its publisher has emitted when asked, and returns whether it should yield. The loop calls. */
    public boolean countValues(int values) {
        return smallOutput.countValues(values);
    }

    /** Lets the loop's other work go first. The listener is told when to go on. The loop calls. */
    public void yieldTurn() {
        owner.carrier(isLarge).enqueue(this, false);
    }

    /**
     * Encodes and takes a message for which credit was taken, room or not. Throws what the encoder throws, which leaves
     * the stream as it was.
     *
     * @param last whether this also ends the direction
     * @return the most that its encoder could have written, or -1 if the stream or the connection takes no more
     * @throws ResourceLimitException if it is too long, or the runtime holds far too much that peers have not taken
     */
    public <T> int write(T value, Encoder<? super T> encoder, boolean last) {
        int maxLength = BufferClaim.maxLength(value, encoder);
        // Most messages need no more than this, which is short enough to be inlined into a publisher's loop.
        if (!last && smallOutput.tryAppendToRun(runHeader, value, encoder, maxLength)) {
            return maxLength;
        }
        return writeAny(value, encoder, maxLength, last);
    }

    private <T> int writeAny(T value, Encoder<? super T> encoder, int maxLength, boolean last) {
        RecordEncoder records = records();
        if (outputEnded) {
            throw new IllegalStateException("stream " + id + " has ended its output");
        }
        if (closed) {
            return -1;
        }
        if (maxLength > Multiplexer.UNCHECKED_BYTES && !hasSpareRoom(maxLength)) {
            owner.checkOverdraft();
        }
        return write(records, 0, 0, value, encoder, maxLength, last) ? maxLength : -1;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // there is one writer
    <T> boolean write(
            RecordEncoder records,
            int flags,
            long count,
            T value,
            Encoder<? super T> encoder,
            int maxLength,
            boolean last) {
        if (isLarge != Multiplexer.isLarge(maxLength)) {
            changeCarrier();
        }
        boolean onLarge = isLarge;
        long header = RecordDescriptor.header(id, flags | RecordDescriptor.MESSAGE | (last ? RecordDescriptor.END : 0));
        boolean taken = records.write(owner.carrier(onLarge).output, header, count, value, encoder, maxLength);
        if (onLarge) {
            writtenOnLarge++;
        }
        if (taken && last) {
            onOutputEnded();
        }
        return taken;
    }

    /** Small messages follow the large ones until those have arrived, which keeps their order. */
    private void changeCarrier() {
        if (!isLarge) {
            owner.writeBarrier();
            isLarge = true;
            runHeader = NO_RUNS;
        } else if (isCaughtUp()) {
            isLarge = false;
            runHeader = closed ? NO_RUNS : RecordDescriptor.header(id, RecordDescriptor.RUN);
        }
    }

    private boolean isCaughtUp() {
        return arrivedAtPeer >= writtenOnLarge;
    }

    /** The loop has one encoder for all streams, and so can tell when any stream's is calling. */
    private RecordEncoder records() {
        RecordEncoder records = owner.recordsOfLoop();
        if (records == null) {
            records = offLoopRecords != null ? offLoopRecords : new RecordEncoder();
            offLoopRecords = records;
        }
        RecordEncoder.checkIdle(records.isBusy());
        return records;
    }

    /** Ends this direction behind its messages, with a reason of up to 1 KiB if it has failed. It needs no demand. */
    public void end(byte @Nullable [] failure) {
        RecordEncoder records = records();
        if (outputEnded || closed) {
            return;
        }
        SendStream output = owner.carrier(isLarge).output;
        if (failure == null) {
            records.write(output, RecordDescriptor.header(id, RecordDescriptor.END), 0);
        } else {
            records.write(output, RecordDescriptor.header(id, RecordDescriptor.FAILED), failure);
        }
        onOutputEnded();
    }

    private void onOutputEnded() {
        runHeader = NO_RUNS;
        OUTPUT_ENDED.setRelease(this, true);
        if (owner.isOnLoop()) {
            closeIfEnded();
        } else {
            owner.onLoop(this::closeIfEnded);
        }
    }

    /** Asks the peer for that many more messages, or with {@link Long#MAX_VALUE} for all. */
    public void request(long count) {
        if (count <= 0) {
            throw new IllegalArgumentException("a request for " + count + " messages, which must be at least 1");
        }
        if (owner.isOnLoop()) {
            addDemand(count);
        } else {
            owner.onLoop(() -> addDemand(count));
        }
    }

    private void addDemand(long count) {
        if (!closed && !inputEnded && granted != UNBOUNDED) {
            unreported = add(unreported, count);
            owner.report(this, true);
        }
    }

    /** Tells the peer how many messages this end expects to request in all, so that it can prefetch. The loop calls. */
    public void forecast(long total) {
        if (!closed && !inputEnded && total > ownForecast) {
            ownForecast = total;
            isForecastDue = true;
            owner.report(this, true);
        }
    }

    /** Tells the peer that no more messages are wanted. Those that were requested may still come. */
    public void cancel() {
        owner.onLoop(() -> {
            if (!closed && !inputEnded && !hasCancelled) {
                hasCancelled = true;
                owner.writeControl(id, RecordDescriptor.CANCEL, 0);
            }
        });
    }

    /** Ends both directions, with a reason of up to 1 KiB. Messages on their way are dropped, and the listener is silent. */
    public void reset(byte[] reason) {
        owner.onLoop(() -> {
            closeIfEnded();
            if (!closed) {
                owner.writeReset(id, reason);
                close();
            }
        });
    }

    public boolean inLoop() {
        return smallOutput.inLoop();
    }

    /** Runs the task now if this is the loop and no encoder is calling, and else later. */
    public void onLoop(Runnable task) {
        owner.onLoop(task);
    }

    /** Runs the task on the loop, later. */
    public void execute(Runnable task) {
        smallOutput.execute(task);
    }

    // Only the loop calls the methods from here on.

    boolean hasEndedOutput() {
        return outputEnded;
    }

    boolean isOpen() {
        return !closed;
    }

    /** Unlike a report, this does not wait for room. */
    void forecastNow(long total) {
        ownForecast = total;
        isForecastDue = false;
        owner.writeControl(id, RecordDescriptor.FORECAST, total);
    }

    /** Tells the peer of new demand and arrivals, unless it is too late for that. */
    void writeReports() {
        if (closed || inputEnded) {
            return;
        }
        if (isArrivalDue) {
            isArrivalDue = false;
            owner.writeControl(id, RecordDescriptor.ARRIVED, arrivedOnLarge);
        }
        if (isForecastDue) {
            forecastNow(ownForecast);
        }
        if (unreported != 0) {
            granted = add(granted, unreported);
            owner.writeControl(id, RecordDescriptor.REQUEST, unreported);
            unreported = 0;
        }
    }

    void noteArrivalOnLarge() {
        if (!closed && !inputEnded) {
            arrivedOnLarge++;
            isArrivalDue = true;
            owner.report(this, false);
        }
    }

    void onArrived(long count) {
        arrivedAtPeer = count;
        if (awaitsArrivals) {
            awaitArrivals();
        }
    }

    private void awaitArrivals() {
        awaitsArrivals = !isCaughtUp();
        if (!awaitsArrivals) {
            owner.carrier(false).enqueue(this, false);
        }
    }

    void onCancel() {
        dropPrefetched();
        Objects.requireNonNull(listener).onCancel();
    }

    void endPrefetch() {
        prefetcher = null;
    }

    private void dropPrefetched() {
        Prefetcher current = prefetcher;
        if (current != null) {
            current.drop();
        }
    }

    private static long add(long a, long b) {
        return a + b < 0 ? UNBOUNDED : a + b;
    }

    void takeTurn(Carrier.Turn given) {
        if (!outputEnded && listener != null) {
            turn = given;
            Prefetcher current = prefetcher;
            if (current == null) {
                listener.onWritable();
            } else {
                current.drain();
            }
        }
    }

    void addCredit(long count) {
        CREDIT.setRelease(this, add(credit, count));
    }

    /** A stream that gets demand takes its turn like any other, so that a burst of requests overshoots nothing. */
    void onRequest(long count) {
        addCredit(count);
        awaitTurn();
    }

    void onForecast(long total) {
        peersForecast = Math.max(peersForecast, total);
        awaitTurn();
    }

    private void awaitTurn() {
        if (!outputEnded) {
            owner.carrier(isLarge && !isCaughtUp()).enqueue(this, false);
        }
    }

    void onMessage(DirectBuffer in, int offset, int length) {
        if (granted == 0 || inputEnded) {
            throw new ProtocolViolation("a message on stream " + id + " beyond its demand or after its end");
        }
        granted -= granted == UNBOUNDED ? 0 : 1;
        Objects.requireNonNull(listener).onMessage(in, offset, length);
    }

    void onRun(DirectBuffer in, int offset, int length) {
        int end = offset + length;
        for (int at = offset; at < end && !closed; ) {
            int left = end - at - Integer.BYTES;
            int messageBytes = left < 0 ? -1 : in.getInt(at);
            if (messageBytes < 0 || messageBytes > left) {
                throw new ProtocolViolation("a message on stream " + id + " that is longer than its record");
            }
            onMessage(in, at + Integer.BYTES, messageBytes);
            at += Integer.BYTES + messageBytes;
        }
    }

    void onEnd(byte @Nullable [] failure) {
        if (inputEnded) {
            throw new ProtocolViolation("a second end of stream " + id);
        }
        inputEnded = true;
        if (!closed) {
            Objects.requireNonNull(listener).onEnd(failure);
            closeIfEnded();
        }
    }

    void onReset(byte[] reason) {
        StreamListener last = listener;
        if (cut()) {
            Objects.requireNonNull(last).onReset(reason);
        }
    }

    void onLost(Throwable cause) {
        StreamListener last = listener;
        if (cut()) {
            Objects.requireNonNull(last).onLost(cause);
        }
    }

    /** Closes it, and returns whether it was unfinished. A writer on another thread may just have completed it. */
    private boolean cut() {
        closeIfEnded();
        if (closed) {
            return false;
        }
        close();
        return true;
    }

    private void closeIfEnded() {
        if (inputEnded && outputEnded && !closed) {
            close();
        }
    }

    void close() {
        runHeader = NO_RUNS;
        CLOSED.setRelease(this, true);
        listener = null;
        dropPrefetched();
        owner.remove(this);
    }
}
