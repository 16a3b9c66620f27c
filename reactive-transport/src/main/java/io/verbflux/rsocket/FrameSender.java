package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.core.internal.stream.SendStream;
import java.util.List;
import java.util.function.Consumer;

/**
 * Writes frames to their streams while those have room, and otherwise keeps them in a backlog. Any thread may call, and
 * every frame that it is given is released.
 */
final class FrameSender {
    /** Requests are left unread once answers of this many bytes have had to wait. */
    private static final int PAUSE_FROM_BYTES = 64 << 10;

    private record Output(SendStream stream, Backlog backlog) {}

    private final List<Output> outputs;
    private final int maxFrameBytes;
    private final long maxQueuedBytes;
    private final Consumer<Throwable> onFailure;

    // Guarded by this.
    private final FrameEncoder encoder = new FrameEncoder();
    private boolean closed;

    FrameSender(List<DuplexStream> streams, int maxFrameBytes, long maxQueuedBytes, Consumer<Throwable> onFailure) {
        this.outputs = streams.stream()
                .map(stream -> new Output(stream.output(), new Backlog()))
                .toList();
        this.maxFrameBytes = maxFrameBytes;
        this.maxQueuedBytes = maxQueuedBytes;
        this.onFailure = onFailure;
    }

    /** Has the loop write each backlog as there is room, and then run {@code onDrained}. */
    void start(Runnable onDrained) {
        for (Output output : outputs) {
            output.stream.onWritable(() -> {
                try {
                    drain(output, false);
                    onDrained.run();
                } catch (RuntimeException | Error e) {
                    onFailure.accept(e);
                }
            });
        }
    }

    /**
     * An answer is a frame of the kind that stops coming when requests are left unread. Others must not have that
     * effect, or a stream that floods would shut out its own CANCEL.
     */
    void send(Route route, ByteBuf frame, boolean isAnswer) {
        try {
            offer(route, frame, isAnswer);
        } catch (RuntimeException e) {
            onFailure.accept(e);
        } finally {
            frame.release();
        }
    }

    private synchronized void offer(Route route, ByteBuf frame, boolean isAnswer) {
        if (closed) {
            return;
        }
        try {
            checkLength(frame);
            Output output = outputs.get(route.index);
            if (output.backlog.isEmpty() && output.stream.isWritable()) {
                write(output, frame);
            } else {
                checkQueued(frame);
                output.backlog.add(frame, isAnswer);
            }
        } catch (RuntimeException | Error e) {
            close(); // at once, or another thread's frame could follow the gap
            throw e;
        }
    }

    private void checkLength(ByteBuf frame) {
        if (frame.readableBytes() > maxFrameBytes) {
            throw new ResourceLimitException("an RSocket frame of " + frame.readableBytes()
                    + " bytes is over this connection's limit of " + maxFrameBytes
                    + ". Give both ends the same maxMessageBytes, or let RSocket fragment below the smaller one.");
        }
    }

    private void checkQueued(ByteBuf frame) {
        long total = Backlog.cost(frame);
        for (int i = 0; i < outputs.size(); i++) {
            total += outputs.get(i).backlog.bytes();
        }
        if (total > maxQueuedBytes) {
            throw new ResourceLimitException(total + " bytes of RSocket frames wait for the peer, which is over"
                    + " the limit of " + maxQueuedBytes + ". Request less at a time (limitRate), keep fewer requests"
                    + " in flight, or raise the transport's maxQueuedBytes.");
        }
    }

    private void write(Output output, ByteBuf frame) {
        if (!output.stream.write(frame, encoder)) {
            close();
        }
    }

    private synchronized void drain(Output output, boolean roomOrNot) {
        for (ByteBuf frame;
                !output.backlog.isEmpty()
                        && (roomOrNot || output.stream.isWritable())
                        && (frame = output.backlog.poll()) != null; ) {
            try {
                write(output, frame);
            } catch (RuntimeException | Error e) {
                close();
                throw e;
            } finally {
                frame.release();
            }
        }
    }

    /** Whether it takes frames, and none waits on that route. If one does, {@code onDrained} will follow. */
    synchronized boolean hasRoom(Route route) {
        return !closed && outputs.get(route.index).backlog.isEmpty();
    }

    /** Whether so many replies wait that no more requests should be read. If so, {@code onDrained} will follow. */
    boolean holdsManyReplies() {
        return outputs.get(Route.REPLIES.index).backlog.answerBytes() >= PAUSE_FROM_BYTES;
    }

    /** As {@link #closeWith}, unless it is closed. */
    synchronized void sendLast(ByteBuf error) {
        if (closed) {
            error.release();
        } else {
            closeWith(error);
        }
    }

    /**
     * Takes no more, and gives each stream its backlog and then the error, room or not. The connection's graceful end
     * then delivers them, and gives up on a peer that takes none.
     */
    synchronized void closeWith(ByteBuf error) {
        try {
            for (Output output : outputs) {
                drain(output, true);
                if (error.readableBytes() <= maxFrameBytes) {
                    write(output, error);
                }
            }
        } finally {
            close();
            error.release();
        }
    }

    /** Takes no more, and drops the backlogs. */
    synchronized void close() {
        closed = true;
        outputs.forEach(output -> output.backlog.clear());
    }
}
