package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.core.internal.stream.SendStream;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Writes frames to their streams while those have room, and otherwise keeps them in a backlog. Any thread may call, and
 * every frame that it is given is released.
 */
final class FrameSender {
    /** Requests are left unread once answers of this many bytes have had to wait. */
    private static final int PAUSE_FROM_BYTES = 64 << 10;

    private static final int SHORT_FROM_FRACTION = 4;

    private static final class Output {
        final SendStream stream;
        final Backlog backlog = new Backlog();

        /** How many fragments of the backlog's first frame are written. It counts in full until the last is. */
        int fragments;

        Output(SendStream stream) {
            this.stream = stream;
        }
    }

    private final List<Output> outputs;
    private final Routing routing;
    private final ByteBufAllocator allocator;
    private final int maxFrameBytes;
    private final long maxQueuedBytes;
    private final @Nullable QueueBudget budget;
    private final QueueBudget.@Nullable Account account;
    private final Throttle throttle;
    private final Executor loop;
    private final Consumer<Throwable> onFailure;
    private final Consumer<Throwable> onAbort;

    private volatile @Nullable ResourceLimitException eviction;

    // Guarded by this.
    private final FrameEncoder encoder = new FrameEncoder();
    private boolean closed;

    /** Whether the backlogs go to the streams regardless of room, and so count in full. */
    private boolean isFlushing;

    /** {@code onAbort} runs on the loop, and must end the connection without delivering what its streams hold. */
    FrameSender(
            List<DuplexStream> streams,
            Routing routing,
            int maxFrameBytes,
            Settings settings,
            Executor loop,
            Consumer<Throwable> onFailure,
            Consumer<Throwable> onAbort) {
        this.outputs =
                streams.stream().map(stream -> new Output(stream.output())).toList();
        this.routing = routing;
        this.allocator = settings.allocator();
        this.maxFrameBytes = maxFrameBytes;
        this.maxQueuedBytes = settings.maxQueuedBytes();
        this.loop = loop;
        this.onFailure = onFailure;
        this.onAbort = onAbort;
        this.budget = settings.budget();
        this.account = budget == null ? null : budget.newAccount(this::evict);
        this.throttle = new Throttle(budget == null ? Long.MAX_VALUE : budget.limitBytes());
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
            if (!offer(route, frame, isAnswer)) {
                Objects.requireNonNull(budget).enforce();
            }
            // A publisher that floods from the loop would never let it get to the eviction's task.
            ResourceLimitException cause = eviction;
            if (cause != null) {
                onFailure.accept(cause);
            }
            throttle.pause();
        } catch (RuntimeException | Error e) {
            onFailure.accept(e);
        } finally {
            frame.release();
        }
    }

    /** Why the budget has dropped the backlogs, if it has. The loop may have yet to act on that. */
    @Nullable
    Throwable eviction() {
        return eviction;
    }

    /** Returns false if the budget is exceeded. */
    private synchronized boolean offer(Route route, ByteBuf frame, boolean isAnswer) {
        if (closed) {
            return true;
        }
        try {
            checkLength(frame);
            Output output = outputs.get(route.index);
            if (output.backlog.isEmpty() && takes(output, frame)) {
                if (!needsFragments(output, frame)) {
                    write(output, frame);
                    return true;
                }
                output.stream.awaitWritable();
            }
            checkQueued(frame);
            long beforeBytes = output.backlog.memoryBytes();
            output.backlog.add(frame, isAnswer);
            throttle.onQueued(output.backlog.memoryBytes() - beforeBytes, output.backlog.memoryBytes());
            return charge(Backlog::memoryBytes);
        } catch (RuntimeException | Error e) {
            close(); // at once, or another thread's frame could follow the gap
            throw e;
        }
    }

    /** Whether the stream has room for the frame, or for a fragment of it. If not, its listener will run. */
    private boolean takes(Output output, ByteBuf frame) {
        output.stream.expect(mayCut(frame) ? 0 : frame.readableBytes());
        return output.stream.isWritable();
    }

    /** A frame that waited for the server's memory would hold up all behind it, for as long as other clients stall. */
    private boolean needsFragments(Output output, ByteBuf frame) {
        return output.fragments > 0 || (output.stream.isOverdrawn(frame.readableBytes()) && mayCut(frame));
    }

    private boolean mayCut(ByteBuf frame) {
        return routing.mayChangeFrames() && Fragments.canCut(frame);
    }

    private void checkLength(ByteBuf frame) {
        if (frame.readableBytes() > maxFrameBytes) {
            throw new ResourceLimitException("an RSocket frame of " + frame.readableBytes()
                    + " bytes is over this connection's limit of " + maxFrameBytes
                    + ". Give both ends the same maxMessageBytes, or let RSocket fragment below the smaller one.");
        }
    }

    private void checkQueued(ByteBuf frame) {
        long total = Backlog.cost(frame) + sum(Backlog::bytes);
        if (total > maxQueuedBytes) {
            throw new ResourceLimitException(total + " bytes of RSocket frames wait for the peer, which is over"
                    + " the limit of " + maxQueuedBytes + ". Request less at a time (limitRate), keep fewer requests"
                    + " in flight, or raise the transport's maxQueuedBytes.");
        }
    }

    private long sum(ToLongFunction<Backlog> measure) {
        long total = 0;
        for (int i = 0; i < outputs.size(); i++) {
            total += measure.applyAsLong(outputs.get(i).backlog);
        }
        return total;
    }

    /** Tells the budget what the backlogs hold now, and returns false if it is exceeded. */
    private boolean charge(ToLongFunction<Backlog> measure) {
        return account == null || account.hold(sum(measure));
    }

    /** It may run inside another connection's send, so all that reaches user code is left to the loop. */
    private void evict(ResourceLimitException cause) {
        Consumer<Throwable> end;
        synchronized (this) {
            end = isFlushing ? onAbort : onFailure;
            eviction = isFlushing ? null : cause;
            close();
        }
        loop.execute(() -> end.accept(cause));
    }

    private void write(Output output, ByteBuf frame) {
        if (!output.stream.write(frame, encoder)) {
            close();
        }
    }

    private void writeFragment(Output output, ByteBuf frame) {
        ByteBuf fragment = Fragments.cut(allocator, frame, output.fragments);
        try {
            write(output, fragment);
        } finally {
            fragment.release();
        }
        if (++output.fragments == Fragments.count(frame)) {
            output.fragments = 0;
            output.backlog.removeFirst();
        }
    }

    private synchronized void drain(Output output, boolean roomOrNot) {
        if (output.backlog.isEmpty()) {
            return;
        }
        while (!output.backlog.isEmpty()) {
            ByteBuf frame = output.backlog.peek();
            try {
                if (!roomOrNot && !takes(output, frame)) {
                    break;
                } else if (needsFragments(output, frame)) {
                    writeFragment(output, frame);
                } else {
                    write(output, frame);
                    output.backlog.removeFirst();
                }
            } catch (RuntimeException | Error e) {
                close();
                throw e;
            } finally {
                frame.release();
            }
        }
        if (!isFlushing) {
            charge(Backlog::memoryBytes);
        }
    }

    /**
     * Whether it takes frames, none waits on that route, and the server is not leaving frames of that length. If it is open
     * and yet says no, {@code onDrained} will follow.
     */
    synchronized boolean hasRoom(Route route, long frameBytes) {
        Output output = outputs.get(route.index);
        return !closed && output.backlog.isEmpty() && output.stream.mayTake((int) Math.min(frameBytes, maxFrameBytes));
    }

    /** Whether the JVM's queues hold so much that a publisher should be asked for one value at a time. */
    boolean isShortOfMemory() {
        return budget != null && budget.totalBytes() > budget.limitBytes() / SHORT_FROM_FRACTION;
    }

    /** Whether so many replies wait that no more requests should be read. If so, {@code onDrained} will follow. */
    boolean holdsManyReplies() {
        return outputs.get(Route.REPLIES.index).backlog.answerBytes() >= PAUSE_FROM_BYTES;
    }

    /** As {@link #closeWith}, unless it is closed. The budget first makes room for the streams' copies of the frames. */
    void sendLast(ByteBuf error) {
        synchronized (this) {
            if (closed) {
                error.release();
                return;
            }
            closed = true;
            isFlushing = true;
            if (charge(Backlog::bytes)) {
                flush(error);
                return;
            }
        }
        Objects.requireNonNull(budget).enforce();
        flush(error);
    }

    /** Does nothing if the budget has chosen this connection, whose eviction may still be on its way. */
    private synchronized void flush(ByteBuf error) {
        if (account != null && account.isClosed()) {
            error.release();
            return;
        }
        closeWith(error);
        if (account != null) {
            account.holdUntilSent(() -> outputs.stream()
                    .mapToLong(output -> output.stream.heldBytes())
                    .sum());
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
        if (account != null && !isFlushing) {
            account.close();
        }
    }

    /** The connection has gone, and with it what its streams held. */
    synchronized void dispose() {
        isFlushing = false;
        close();
    }
}
