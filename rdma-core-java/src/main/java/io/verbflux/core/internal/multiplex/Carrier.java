package io.verbflux.core.internal.multiplex;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.SendStream;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The sending side of one windowed stream, at which multiplexed streams take turns while it is short of room. Only the
 * loop calls, unless a method says otherwise.
 */
final class Carrier {
    /** Turns that one task gives, before the loop moves on. */
    private static final int TURNS_PER_TASK = 256;

    private static final int TURN_BYTES = FrameDescriptor.PACKET_PAYLOAD_BYTES;

    final SendStream output;
    private final ArrayDeque<MultiplexedStream> waiting = new ArrayDeque<>();
    private final Runnable serveTask = this::serveAsTask;
    private volatile boolean anyWaits;
    private boolean isScheduled;

    /** The stream that is writing in its turn, on the loop, and how much more it may. */
    private @Nullable MultiplexedStream holder;

    private int turnBytes;

    Carrier(SendStream output) {
        this.output = output;
    }

    /**
     * Whether that stream may write a message of that length. While others wait, it needs its turn, which is for one
     * message or one frame. The stream's writer calls.
     */
    boolean admits(MultiplexedStream stream, int length) {
        if (output.inLoop() && holder == stream) {
            boolean admitted = turnBytes == TURN_BYTES || length < turnBytes;
            turnBytes -= Math.min(length, TURN_BYTES) + RecordDescriptor.HEADER_BYTES;
            if (admitted) {
                stream.turn.set(null);
                return true;
            }
        }
        return (stream.turn.get() == this && stream.turn.compareAndSet(this, null))
                || (!anyWaits && output.isWritable());
    }

    void enqueue(MultiplexedStream stream) {
        if (stream.queuedAt == null) {
            stream.queuedAt = this;
            waiting.add(stream);
            anyWaits = true;
            schedule();
        }
    }

    private void schedule() {
        if (!isScheduled) {
            isScheduled = true;
            output.execute(serveTask);
        }
    }

    private void serveAsTask() {
        isScheduled = false;
        serve();
    }

    /** Gives turns for as long as there is room. If that runs out, the output will call for more. */
    void serve() {
        for (int turns = Math.min(waiting.size(), TURNS_PER_TASK); turns > 0; turns--) {
            if (waiting.element().isOpen() && !output.isWritable()) {
                return;
            }
            MultiplexedStream stream = waiting.remove();
            anyWaits = !waiting.isEmpty();
            stream.queuedAt = null;
            holder = stream;
            turnBytes = TURN_BYTES;
            stream.takeTurn(this);
            holder = null;
        }
        if (!waiting.isEmpty()) {
            schedule();
        }
    }
}
