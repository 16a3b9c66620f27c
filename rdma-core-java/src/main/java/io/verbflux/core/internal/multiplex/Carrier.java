package io.verbflux.core.internal.multiplex;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.SendStream;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The sending side of one windowed stream, at which multiplexed streams take turns while it is short of room. Only the
 * loop calls, unless a method says otherwise.
 */
final class Carrier {
    /** Turns that one pump gives, before the loop moves on. */
    private static final int TURNS_PER_PUMP = 256;

    private static final int TURN_BYTES = FrameDescriptor.PACKET_PAYLOAD_BYTES;

    /** Room for one message or one frame, ahead of the streams that wait. A writer on another thread uses it later. */
    static final class Turn {
        private final Carrier carrier;

        /** Whether it holds even if others have filled the carrier since. */
        private volatile boolean isGuaranteed = true;

        /** The writer's. */
        private int usedBytes;

        private Turn(Carrier carrier) {
            this.carrier = carrier;
        }

        private boolean covers(Carrier wanted, int length) {
            return carrier == wanted && (usedBytes == 0 || length < TURN_BYTES - usedBytes);
        }
    }

    /** How many times the high water may wait, for a publisher that cannot. */
    private static final int SPARE_ROOM_FACTOR = 8;

    final SendStream output;

    /** Which of the multiplexer's kinds of work is the first to have its next room. */
    int firstServed;

    private final Set<MultiplexedStream> waiting = new LinkedHashSet<>();

    /** Those whose writers came to their turn late, and found no room. They go first. */
    private final Set<MultiplexedStream> overdue = new LinkedHashSet<>();

    private volatile boolean anyWaits;

    private boolean wasFull;

    Carrier(SendStream output) {
        this.output = output;
    }

    /**
     * Whether that stream may write a message of that length. While others wait, it needs its turn. If not, it joins
     * them. The stream's writer calls.
     */
    boolean admits(MultiplexedStream stream, int length) {
        Turn turn = stream.turn;
        if (turn == null || !turn.covers(this, length)) {
            return (!anyWaits && output.isWritable()) || refuse(stream, false);
        }
        if (!turn.isGuaranteed && !output.isWritable()) {
            return refuse(stream, turn.usedBytes == 0);
        }
        turn.usedBytes += Math.min(length, TURN_BYTES) + RecordDescriptor.HEADER_BYTES;
        return true;
    }

    /** Any thread may call. */
    boolean hasSpareRoom() {
        return output.holdsLessThanHighWater(SPARE_ROOM_FACTOR);
    }

    private boolean refuse(MultiplexedStream stream, boolean isOverdue) {
        if (output.inLoop()) {
            enqueue(stream, isOverdue);
        } else {
            output.execute(() -> enqueue(stream, isOverdue));
        }
        return false;
    }

    void enqueue(MultiplexedStream stream, boolean isOverdue) {
        if (stream.isOpen() && !overdue.contains(stream) && !waiting.contains(stream)) {
            (isOverdue ? overdue : waiting).add(stream);
            stream.wasQueued = true;
            anyWaits = true;
            output.awaitWritable();
        }
    }

    void remove(MultiplexedStream stream) {
        if (anyWaits && (overdue.remove(stream) || waiting.remove(stream))) {
            anyWaits = queuedStreams() > 0;
        }
    }

    int queuedStreams() {
        return overdue.size() + waiting.size();
    }

    /** Gives turns for as long as there is room. If that runs out, the output will call for more. */
    void serve() {
        for (int turns = Math.min(queuedStreams(), TURNS_PER_PUMP);
                turns > 0 && anyWaits && !output.countValues(0);
                turns--) {
            if (!output.isWritable()) {
                wasFull = true;
                return;
            }
            giveTurn();
        }
        if (anyWaits) {
            output.awaitWritable();
        }
    }

    /**
     * Any number of turns can be out, as one that is never used must stop nobody. So they lapse when the room is gone,
     * but for one overdue stream's each time, or writers on the loop could starve all others.
     */
    private void giveTurn() {
        boolean staysGuaranteed = wasFull && !overdue.isEmpty();
        wasFull = false;
        MultiplexedStream stream =
                (overdue.isEmpty() ? waiting : overdue).iterator().next();
        remove(stream);
        Turn turn = new Turn(this);
        stream.takeTurn(turn);
        turn.isGuaranteed = staysGuaranteed;
    }
}
