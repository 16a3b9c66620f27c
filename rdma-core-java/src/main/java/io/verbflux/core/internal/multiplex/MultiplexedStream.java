package io.verbflux.core.internal.multiplex;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.SendStream;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One stream of a {@link Multiplexer}: messages in order in each direction, which move only against the other end's
 * demand. So it needs no buffer, and stops no other stream when it stalls. Any thread may call, but {@link #tryWrite} and
 * {@link #end} are the writer's, and serial.
 */
public final class MultiplexedStream {
    private static final long UNBOUNDED = Long.MAX_VALUE;

    private final Multiplexer owner;
    private final long id;
    private final RecordEncoder offLoopRecords = new RecordEncoder();

    /** How many more messages the peer has asked for. */
    private final AtomicLong credit = new AtomicLong();

    /** Its latest turn, which the loop gives and the writer uses. */
    volatile Carrier.@Nullable Turn turn;

    /** The writer's. After one large message, all later records follow it, which keeps their order. */
    private volatile boolean isLarge;

    private volatile boolean outputEnded;
    private volatile boolean closed;

    // The loop's, from here on.
    private @Nullable StreamListener listener;
    private boolean inputEnded;

    /** What the peer may still send, and the demand that it has yet to hear of. */
    private long granted;

    private long unreported;

    MultiplexedStream(Multiplexer owner, long id, long granted) {
        this.owner = owner;
        this.id = id;
        this.granted = granted;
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
        return credit.get() != 0;
    }

    /**
     * Encodes and takes a message, if the peer has asked for it and there is room. If not, the listener is told when to
     * try again. Throws what the encoder throws, which leaves the stream as it was.
     *
     * @param last whether this also ends the direction
     */
    public <T> boolean tryWrite(T value, Encoder<? super T> encoder, boolean last) {
        RecordEncoder records = owner.recordsOr(offLoopRecords);
        if (outputEnded) {
            throw new IllegalStateException("stream " + id + " has ended its output");
        }
        if (closed || !hasCredit()) {
            return false;
        }
        int maxLength = BufferClaim.maxLength(value, encoder);
        Carrier carrier = owner.carrier(isLarge || Multiplexer.isLarge(maxLength));
        if (!carrier.admits(this, maxLength) || !write(records, 0, 0, value, encoder, maxLength, last)) {
            return false;
        }
        credit.updateAndGet(left -> left == UNBOUNDED ? left : left - 1);
        return true;
    }

    <T> boolean write(
            RecordEncoder records,
            int flags,
            long count,
            T value,
            Encoder<? super T> encoder,
            int maxLength,
            boolean last) {
        if (!isLarge && Multiplexer.isLarge(maxLength)) {
            owner.writeBarrier();
            isLarge = true;
        }
        long header = RecordDescriptor.header(id, flags | RecordDescriptor.MESSAGE | (last ? RecordDescriptor.END : 0));
        boolean taken = records.write(owner.carrier(isLarge).output, header, count, value, encoder, maxLength);
        if (taken && last) {
            onOutputEnded();
        }
        return taken;
    }

    /** Ends this direction behind its messages, with a reason of up to 1 KiB if it has failed. It needs no demand. */
    public void end(byte @Nullable [] failure) {
        RecordEncoder records = owner.recordsOr(offLoopRecords);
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
        outputEnded = true;
        owner.onLoop(this::closeIfEnded);
    }

    /** Asks the peer for that many more messages, or with {@link Long#MAX_VALUE} for all. */
    public void request(long count) {
        if (count <= 0) {
            throw new IllegalArgumentException("a request for " + count + " messages, which must be at least 1");
        }
        owner.onLoop(() -> {
            if (!closed && !inputEnded && granted != UNBOUNDED) {
                boolean wasDue = unreported != 0;
                unreported = add(unreported, count);
                if (!wasDue) {
                    owner.reportDemand(this);
                }
            }
        });
    }

    /** Ends both directions, with a reason of up to 1 KiB. Messages on their way are dropped, and the listener is silent. */
    public void reset(byte[] reason) {
        owner.onLoop(() -> {
            if (!closed) {
                owner.writeReset(id, reason);
                close();
            }
        });
    }

    // Only the loop calls the methods from here on.

    boolean isOpen() {
        return !closed;
    }

    /** Returns the demand to tell the peer of, which is 0 if it is too late for that. */
    long takeDemand() {
        long count = closed || inputEnded ? 0 : unreported;
        unreported = 0;
        granted = add(granted, count);
        return count;
    }

    private static long add(long a, long b) {
        return a + b < 0 ? UNBOUNDED : a + b;
    }

    void takeTurn(Carrier.Turn given) {
        if (!outputEnded && listener != null) {
            turn = given;
            listener.onWritable();
        }
    }

    /** Returns whether it had none before. */
    boolean addCredit(long count) {
        return credit.getAndAccumulate(count, MultiplexedStream::add) == 0;
    }

    /** A stream that gets demand takes its turn like any other, so that a burst of requests overshoots nothing. */
    void onRequest(long count) {
        if (addCredit(count) && !outputEnded) {
            owner.carrier(isLarge).enqueue(this, false);
        }
    }

    void onMessage(DirectBuffer in, int offset, int length) {
        if (granted == 0 || inputEnded) {
            throw new ProtocolViolation("a message on stream " + id + " beyond its demand or after its end");
        }
        granted -= granted == UNBOUNDED ? 0 : 1;
        Objects.requireNonNull(listener).onMessage(in, offset, length);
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
        if (cut()) {
            Objects.requireNonNull(listener).onReset(reason);
        }
    }

    void onLost(Throwable cause) {
        if (cut()) {
            Objects.requireNonNull(listener).onLost(cause);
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
        closed = true;
        owner.remove(this);
    }
}
