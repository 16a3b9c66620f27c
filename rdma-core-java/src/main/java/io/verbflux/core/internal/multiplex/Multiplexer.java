package io.verbflux.core.internal.multiplex;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.core.internal.stream.SendStream;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Carries many streams, which either end opens without a round trip, as records on two windowed streams. Every record is
 * dispatched as it arrives, so these carriers never stall. Short records of different streams share frames. Large messages
 * may have to wait for memory, and so have the second carrier to themselves. Only the loop calls.
 */
public final class Multiplexer {
    public static final int CARRIERS = 2;
    public static final int DEFAULT_MAX_STREAMS = 16_384;

    /** Keeps a few large messages in flight. */
    private static final int LARGE_HIGH_WATER_BYTES = 2 << 20;

    private static final int LONGEST_HEADER_BYTES = RecordDescriptor.headerBytes(RecordDescriptor.REQUEST);

    /** Takes the streams that the peer opens. It must not throw. */
    @FunctionalInterface
    public interface Acceptor {
        /** Must {@linkplain MultiplexedStream#listen listen} to the stream or reset it. Its first message follows. */
        void onOpen(MultiplexedStream stream);
    }

    private final Carrier small;
    private final Carrier large;
    private final StreamLimits limits;
    private final Acceptor acceptor;
    private final Runnable onOpenable;
    private final Long2ObjectHashMap<MultiplexedStream> streams = new Long2ObjectHashMap<>();
    private final Set<MultiplexedStream> withDemand = new LinkedHashSet<>();
    private final RecordEncoder records = new RecordEncoder();

    /** Guarded by itself. */
    private final RecordEncoder barriers = new RecordEncoder();

    private boolean openWasRefused;
    private @Nullable Throwable loss;

    /**
     * Takes over the carriers.
     *
     * @param maxStreams how many the peer may have open
     * @param onOpenable runs when {@link #tryOpen} is worth calling again, and must not throw
     */
    public Multiplexer(
            List<DuplexStream> carriers, boolean isClient, int maxStreams, Acceptor acceptor, Runnable onOpenable) {
        if (carriers.size() != CARRIERS) {
            throw new IllegalArgumentException(carriers.size() + " carriers, where " + CARRIERS + " are needed");
        }
        int limitBytes = carriers.get(0).output().maxMessageBytes();
        if (limitBytes < LONGEST_HEADER_BYTES) {
            throw new IllegalArgumentException(
                    "maxMessageBytes is " + limitBytes + ", but streams need at least " + LONGEST_HEADER_BYTES);
        }
        this.small = new Carrier(carriers.get(0).output());
        this.large = new Carrier(carriers.get(1).output());
        this.limits = new StreamLimits(isClient, maxStreams);
        this.acceptor = acceptor;
        this.onOpenable = onOpenable;
        small.output.onWritable(() -> onRoom(small));
        large.output.onWritable(() -> onRoom(large));
        large.output.setHighWater(LARGE_HIGH_WATER_BYTES);
        small.output.keepOpenFor(new SendStream.Work() {
            @Override
            public boolean isRunning() {
                return !streams.isEmpty();
            }

            @Override
            public void cut(Throwable cause) {
                lose(cause);
            }
        });
        RecordReader.attach(this, carriers.get(0).input(), carriers.get(1).input());
    }

    static boolean isLarge(int messageBytes) {
        return messageBytes > BufferBudget.SMALL_MESSAGE_BYTES - LONGEST_HEADER_BYTES;
    }

    /**
     * Opens a stream with its first message, or returns null at the limit of streams or without room. Throws what the
     * encoder throws.
     *
     * @param last whether no more messages follow
     * @param demand how many messages the peer may send at first
     * @throws ConnectionLostException if the connection is ending
     */
    public <T> @Nullable MultiplexedStream tryOpen(
            T first, Encoder<? super T> encoder, boolean last, long demand, StreamListener listener) {
        records.checkIdle();
        if (demand < 0) {
            throw new IllegalArgumentException("a first demand of " + demand + " messages, which must be at least 0");
        }
        if (isEnding()) {
            throw new ConnectionLostException("the connection is ending, and opens no stream. Connect again to go on.");
        }
        int maxLength = BufferClaim.maxLength(first, encoder);
        if (!limits.mayOpen() || !carrier(isLarge(maxLength)).output.isWritable()) {
            openWasRefused = true;
            return null;
        }
        MultiplexedStream stream = new MultiplexedStream(this, limits.nextId(), demand);
        stream.listen(listener);
        return open(stream, first, encoder, maxLength, last, demand);
    }

    private <T> MultiplexedStream open(
            MultiplexedStream stream, T first, Encoder<? super T> encoder, int maxLength, boolean last, long demand) {
        int flags = RecordDescriptor.OPEN | (demand > 0 ? RecordDescriptor.REQUEST : 0);
        if (!isLarge(maxLength)) {
            stream.write(records, flags, demand, first, encoder, maxLength, last);
            add(stream);
            return stream;
        }
        // Streams open in the order of their ids, and so all on one carrier.
        records.write(small.output, RecordDescriptor.header(stream.id(), flags), demand);
        add(stream);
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
        streams.put(stream.id(), stream);
    }

    private boolean isEnding() {
        return loss != null || small.output.isClosing();
    }

    /** How many streams are open, of both ends. */
    public int openStreams() {
        return streams.size();
    }

    /** How many places in the queues for room are taken. */
    int queuedStreams() {
        return small.queuedStreams() + large.queuedStreams() + withDemand.size();
    }

    /** Any thread may call. */
    Carrier carrier(boolean forLarge) {
        return forLarge ? large : small;
    }

    /**
     * Returns what this thread writes a stream's records with. The loop has one for all, and so can tell when any stream's
     * encoder is calling. Any thread may call.
     */
    RecordEncoder recordsOr(RecordEncoder offLoop) {
        return (small.output.inLoop() ? records : offLoop).checkIdle();
    }

    /** Runs the task now if this is the loop and no encoder is calling, and else later. Any thread may call. */
    void onLoop(Runnable task) {
        if (small.output.inLoop() && !records.isBusy()) {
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

    void reportDemand(MultiplexedStream stream) {
        if (withDemand.isEmpty() && small.output.isWritable()) {
            writeDemand(stream);
        } else {
            withDemand.add(stream);
        }
    }

    private void writeDemand(MultiplexedStream stream) {
        long count = stream.takeDemand();
        if (count != 0) {
            records.write(small.output, RecordDescriptor.header(stream.id(), RecordDescriptor.REQUEST), count);
        }
    }

    /** These wait for room, so a peer that reads nothing gets no higher limit and no more demand. */
    private void writeDues() {
        if (!limits.isRaiseDue() && withDemand.isEmpty()) {
            return;
        }
        if (!small.output.isWritable()) {
            return;
        }
        if (limits.isRaiseDue()) {
            records.write(small.output, RecordDescriptor.header(0, RecordDescriptor.REQUEST), limits.raise());
        }
        withDemand.forEach(this::writeDemand);
        withDemand.clear();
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
        }
    }

    void remove(MultiplexedStream stream) {
        streams.remove(stream.id());
        small.remove(stream);
        large.remove(stream);
        withDemand.remove(stream);
        limits.onClosed(stream.id());
        writeDues();
        if (streams.isEmpty()) {
            small.output.onWorkDone();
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
        streams.put(id, stream);
        stream.addCredit(credit);
        if (isEnding()) {
            stream.reset(new byte[0]);
        } else {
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

    void lose(Throwable cause) {
        if (loss == null) {
            loss = cause;
            List.copyOf(streams.values()).forEach(stream -> stream.onLost(cause));
            tellOpener();
        }
    }
}
