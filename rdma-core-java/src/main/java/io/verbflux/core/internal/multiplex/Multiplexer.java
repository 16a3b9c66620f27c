package io.verbflux.core.internal.multiplex;

import io.verbflux.core.Encoder;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.Carriers;
import io.verbflux.core.internal.stream.DuplexStream;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Carries many streams, which either end opens without a round trip, as records on two windowed streams. Every record is
 * dispatched as it arrives, so these carriers never stall. Short records of different streams share frames. Large messages
 * may have to wait for memory, and so have the second carrier to themselves. Only the loop calls.
 */
public final class Multiplexer {

    public static final int DEFAULT_MAX_STREAMS = 16_384;
    public static final int LEAST_MAX_STREAMS = RecordDescriptor.INITIAL_STREAM_LIMIT;

    /** Keeps a few large messages in flight. */
    private static final int LARGE_HIGH_WATER_BYTES = 2 << 20;

    /** Shorter messages cannot hold much, as the number of streams and each one's requests are limited. */
    static final int UNCHECKED_BYTES = 1024;

    private static final int LONGEST_HEADER_BYTES = RecordDescriptor.headerBytes(RecordDescriptor.REQUEST);

    /** Takes the streams that the peer opens. It must not throw. */
    @FunctionalInterface
    public interface Acceptor {
        /** Must {@linkplain MultiplexedStream#listen listen} to the stream or reset it. Its first message follows. */
        void onOpen(MultiplexedStream stream);
    }

    private final Carriers carriers;
    private final Carrier small;
    private final Carrier large;
    private final StreamLimits limits;
    private final Acceptor acceptor;
    private final Runnable onOpenable;
    private final StreamTable streams = new StreamTable();
    private final Set<MultiplexedStream> withReports = new LinkedHashSet<>();
    private final RecordEncoder records = new RecordEncoder();

    private final AtomicLong prefetchedBytes = new AtomicLong();

    /** Guarded by itself. */
    private final RecordEncoder barriers = new RecordEncoder();

    private boolean openWasRefused;
    private boolean isReportScheduled;

    /** Why this end writes no more, once it has been cut. Its own streams may still get their last messages. */
    private @Nullable Throwable cut;

    private boolean isLost;
    private int ownStreams;
    private long lastAccepted;

    /**
     * Takes over the carriers.
     *
     * @param maxStreams how many the peer may have open
     * @param onOpenable runs when {@link #tryOpen} is worth calling again, and must not throw
     */
    public Multiplexer(Carriers carriers, boolean isClient, int maxStreams, Acceptor acceptor, Runnable onOpenable) {
        List<DuplexStream> both = carriers.streams();
        this.carriers = carriers;
        this.small = new Carrier(both.get(0).output());
        this.large = new Carrier(both.get(1).output());
        this.limits = new StreamLimits(isClient, maxStreams);
        this.acceptor = acceptor;
        this.onOpenable = onOpenable;
        small.output.onWritable(() -> onRoom(small));
        large.output.onWritable(() -> onRoom(large));
        large.output.setHighWater(LARGE_HIGH_WATER_BYTES);
        carriers.attach(new User());
        RecordReader.attach(this, both.get(0).input(), both.get(1).input());
    }

    public static boolean isLarge(int messageBytes) {
        return messageBytes > BufferBudget.SMALL_MESSAGE_BYTES - LONGEST_HEADER_BYTES;
    }

    /**
     * Whether a stream can open now, with a first message that is large or is not. If not, {@code onOpenable} will run.
     */
    public boolean hasRoomToOpen(boolean forLarge) {
        boolean hasRoom = limits.mayOpen() && carrier(forLarge).output.isWritable();
        openWasRefused |= !hasRoom;
        return hasRoom;
    }

    /**
     * Opens a stream with its first message, after {@link #hasRoomToOpen}. Returns null if the message is larger than
     * that was asked for, and has no room. Throws what the encoder throws.
     *
     * @param last whether no more messages follow
     * @param demand how many messages the peer may send at first
     * @param forecast as for {@link MultiplexedStream#forecast}, or 0. The peer hears of it before the first message.
     * @throws IllegalStateException unless it has said that it {@link #mayOpen}, and has room
     */
    public <T> @Nullable MultiplexedStream tryOpen(
            T first,
            Encoder<? super T> encoder,
            boolean last,
            long demand,
            long forecast,
            boolean askedForLarge,
            StreamListener listener) {
        RecordEncoder.checkIdle(records.isBusy() || small.output.isEncoding());
        if (demand < 0) {
            throw new IllegalArgumentException("a first demand of " + demand + " messages, which must be at least 0");
        }
        if (isLost || carriers.peerHasStopped() || !limits.mayOpen()) {
            throw new IllegalStateException("the connection is ending or at its limit, and opens no stream");
        }
        int maxLength = BufferClaim.maxLength(first, encoder);
        if (isLarge(maxLength) && !askedForLarge && !hasRoomToOpen(true)) {
            return null;
        }
        MultiplexedStream stream = new MultiplexedStream(this, limits.nextId(), demand);
        stream.listen(listener);
        int flags = RecordDescriptor.OPEN | (demand > 0 ? RecordDescriptor.REQUEST : 0);
        if (!isLarge(maxLength) && forecast == 0) {
            stream.write(records, flags, demand, first, encoder, maxLength, last);
            add(stream);
            return stream;
        }
        // Streams open in the order of their ids, and so all on one carrier.
        records.write(small.output, RecordDescriptor.header(stream.id(), flags), demand);
        add(stream);
        if (forecast != 0) {
            stream.forecastNow(forecast);
        }
        try {
            stream.write(records, 0, 0, first, encoder, maxLength, last);
        } catch (RuntimeException | Error e) {
            stream.reset(new byte[0]);
            throw e;
        }
        return stream;
    }

    private void add(MultiplexedStream stream) {
        limits.onOpened();
        ownStreams++;
        streams.add(stream);
    }

    /** False for good once either end takes no more streams of this end's. {@code onOpenable} runs then. */
    public boolean mayOpen() {
        return !isLost && !small.output.sends().isSealed() && !carriers.peerHasStopped();
    }

    /** How many streams are open, of both ends. */
    public int openStreams() {
        return streams.size();
    }

    /** How many places in the queues for room are taken. */
    int queuedStreams() {
        return small.queuedStreams() + large.queuedStreams() + withReports.size();
    }

    /** Any thread may call. */
    Carrier carrier(boolean forLarge) {
        return forLarge ? large : small;
    }

    /** What the loop writes records with, or null on any other thread. */
    @Nullable
    RecordEncoder recordsOfLoop() {
        if (!small.output.inLoop()) {
            return null;
        }
        RecordEncoder.checkIdle(small.output.isEncoding());
        return records;
    }

    /** Whether this is the loop, and no encoder is calling. Any thread may call. */
    public boolean isOnLoop() {
        return small.output.inLoop() && !records.isBusy() && !small.output.isEncoding();
    }

    /** Any thread may call. */
    SendBudget sendBudget() {
        return carriers.sendBudget();
    }

    /** What its streams' prefetchers hold. Any thread may call, as for the next. */
    long prefetchedBytes() {
        return prefetchedBytes.get();
    }

    void addPrefetched(long bytes) {
        prefetchedBytes.addAndGet(bytes);
        sendBudget().addPrefetched(bytes);
    }

    /** Values that were requested must be taken, but not at any price. Any thread may call. */
    void checkOverdraft() {
        long heldBytes = sendBudget().heldBytes();
        if (heldBytes / 2 > carriers.maxBufferedBytes()) {
            throw new ResourceLimitException("peers have yet to take " + heldBytes
                    + " bytes of messages, which is over twice maxBufferedBytes of " + carriers.maxBufferedBytes()
                    + ". Raise that, or have fewer calls in flight.");
        }
    }

    /** Runs the task now if this is the loop and no encoder is calling, and else later. Any thread may call. */
    void onLoop(Runnable task) {
        if (isOnLoop()) {
            task.run();
        } else {
            small.output.execute(task);
        }
    }

    /** Any thread may call. */
    void writeBarrier() {
        long header = RecordDescriptor.header(0, RecordDescriptor.BARRIER);
        synchronized (barriers) {
            barriers.write(small.output, header, 0);
            barriers.write(large.output, header, 0);
        }
    }

    void writeReset(long id, byte[] reason) {
        records.write(small.output, RecordDescriptor.header(id, RecordDescriptor.RESET), reason);
    }

    void writeControl(long id, int flags, long count) {
        records.write(small.output, RecordDescriptor.header(id, flags), count);
    }

    /** What is not urgent waits for a task, so that one report covers all that a turn of the loop has brought. */
    void report(MultiplexedStream stream, boolean isUrgent) {
        if (isUrgent && withReports.isEmpty() && small.output.isWritable()) {
            stream.writeReports();
            return;
        }
        stream.wasQueued = true;
        withReports.add(stream);
        if (!isUrgent && !isReportScheduled) {
            isReportScheduled = true;
            small.output.execute(() -> {
                isReportScheduled = false;
                writeDues();
            });
        }
    }

    /** These wait for room, so a peer that reads nothing gets no higher limit and no more demand. */
    private void writeDues() {
        if (!limits.isRaiseDue() && withReports.isEmpty()) {
            return;
        }
        if (!small.output.isWritable()) {
            return;
        }
        if (limits.isRaiseDue()) {
            writeControl(0, RecordDescriptor.REQUEST, limits.raise());
        }
        withReports.forEach(MultiplexedStream::writeReports);
        withReports.clear();
    }

    /** Dues, openings and messages go first in turn, as one of them may use up the room. */
    private void onRoom(Carrier carrier) {
        for (int i = 0; i < 3; i++) {
            switch ((carrier.firstServed + i) % 3) {
                case 0 -> writeDues();
                case 1 -> tellOpener();
                default -> carrier.serve();
            }
        }
        carrier.firstServed = (carrier.firstServed + 1) % 3;
    }

    private void tellOpener() {
        if (openWasRefused) {
            openWasRefused = false;
            onOpenable.run();
            small.output.sends().wakeIfClosing();
        }
    }

    void remove(MultiplexedStream stream) {
        streams.remove(stream);
        if (stream.wasQueued) {
            small.remove(stream);
            large.remove(stream);
            withReports.remove(stream);
        }
        ownStreams -= limits.isOwn(stream.id()) ? 1 : 0;
        limits.onClosed(stream.id());
        writeDues();
        if (ownStreams == 0) { // the end waits for those first, and then for all
            small.output.sends().wakeIfClosing();
        }
    }

    void onLimit(long limit) {
        limits.onLimit(limit);
        tellOpener();
    }

    /** Returns null if the stream is refused. An end that is closing resets it, without a reason. */
    @Nullable
    MultiplexedStream accept(long id, long credit) {
        limits.onPeerOpened(id);
        MultiplexedStream stream = new MultiplexedStream(this, id, 1);
        streams.add(stream);
        stream.addCredit(credit);
        if (!carriers.isAccepting() || isLost || small.output.sends().isSealed()) {
            stream.reset(new byte[0]);
        } else {
            lastAccepted = id;
            acceptor.onOpen(stream);
        }
        writeDues();
        return stream.isOpen() ? stream : null;
    }

    /** Returns null if it has closed, which the peer may not have known yet. */
    @Nullable
    MultiplexedStream find(long id) {
        MultiplexedStream stream = streams.get(id);
        if (stream == null && !limits.wasOpened(id)) {
            throw new ProtocolViolation("a record for stream " + id + ", which was never opened");
        }
        return stream;
    }

    /** Nothing more can come. */
    void lose(Throwable cause) {
        Throwable first = cut != null ? cut : cause;
        isLost = true;
        streams.toList().forEach(stream -> stream.onLost(first));
        stopOpener();
    }

    private void stopOpener() {
        openWasRefused = true;
        tellOpener();
    }

    private final class User implements Carriers.User {
        @Override
        public boolean isRunning() {
            return cut == null && (!streams.isEmpty() || openWasRefused);
        }

        @Override
        public boolean isCalling() {
            return cut == null && (ownStreams > 0 || openWasRefused);
        }

        /** The word to stop can overtake records, so only the streams that owe the peer an answer are lost now. The others
         * wait for the end of the input. */
        @Override
        public void cut(Throwable cause) {
            if (cut == null) {
                cut = cause;
                streams.toList().stream()
                        .filter(stream -> !limits.isOwn(stream.id()) && !stream.hasEndedOutput())
                        .forEach(stream -> stream.onLost(cause));
                stopOpener();
            }
        }

        @Override
        public long lastAccepted() {
            return lastAccepted;
        }

        @Override
        public void onLastAccepted(long id) {
            stopOpener();
            streams.toList().stream()
                    .filter(stream -> limits.isOwn(stream.id()) && stream.id() > id)
                    .forEach(stream -> stream.onReset(new byte[0]));
        }
    }
}
