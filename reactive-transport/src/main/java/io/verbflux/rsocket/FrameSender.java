package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.ResourceLimitException;
import java.util.function.Consumer;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink.OverflowStrategy;

/**
 * Passes frames to a connection while it has room, and otherwise keeps them in a backlog. Any thread may call, and
 * every frame that it is given is released.
 *
 * <p>The backlog is not the publisher of one long {@code send}, whose batches would take up to 256 frames of any
 * length out of the reach of the limit and of a keep-alive.
 */
final class FrameSender {
    private final RdmaConnection connection;
    private final FrameCodec codec;
    private final int maxFrameBytes;
    private final Consumer<Throwable> onFailure;

    // Guarded by this. The backlog is empty unless the connection is full.
    private final Backlog backlog;
    private boolean full;
    private boolean closed;

    FrameSender(RdmaConnection connection, FrameCodec codec, long maxQueuedBytes, Consumer<Throwable> onFailure) {
        this.connection = connection;
        this.codec = codec;
        this.maxFrameBytes = connection.negotiated().maxMessageBytes();
        this.backlog = new Backlog(maxQueuedBytes);
        this.onFailure = onFailure;
    }

    void send(int streamId, ByteBuf frame) {
        try {
            offer(streamId, frame);
        } catch (RuntimeException e) {
            onFailure.accept(e);
        } finally {
            frame.release();
        }
    }

    private synchronized void offer(int streamId, ByteBuf frame) {
        if (closed) {
            return;
        }
        try {
            checkLength(frame);
            if (full) {
                backlog.add(streamId, frame);
            } else {
                write(frame);
            }
        } catch (RuntimeException e) {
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

    /** A send encodes its first value at once, and asks for a second when the peer has room for all before it. */
    private void write(ByteBuf frame) {
        if (connection.trySend(frame, codec)) {
            return;
        }
        full = true;
        start(Flux.<ByteBuf, Boolean>generate(() -> true, (first, sink) -> {
            if (first) {
                sink.next(frame);
            } else {
                sink.complete();
                onRoom();
            }
            return false;
        }));
    }

    private void start(Publisher<ByteBuf> frames) {
        connection.send(frames, codec).subscribe(null, failure -> {
            close();
            if (!(failure instanceof ConnectionLostException)) {
                onFailure.accept(failure);
            }
        });
    }

    private void onRoom() {
        try {
            drain();
        } catch (RuntimeException e) {
            onFailure.accept(e);
        }
    }

    private synchronized void drain() {
        full = false;
        for (ByteBuf frame; !full && (frame = backlog.poll()) != null; ) {
            try {
                write(frame);
            } catch (RuntimeException e) {
                close();
                throw e;
            } finally {
                frame.release();
            }
        }
    }

    /**
     * Takes no more, and gives the connection the backlog and then {@code last}, room or not. Its graceful end then
     * delivers them, and gives up on a peer that takes none.
     */
    synchronized void closeWith(ByteBuf last) {
        closed = true;
        try {
            start(Flux.push(
                    sink -> {
                        for (ByteBuf frame; (frame = backlog.poll()) != null; ) {
                            try {
                                sink.next(frame);
                            } finally {
                                frame.release();
                            }
                        }
                        sink.next(last).complete();
                    },
                    OverflowStrategy.IGNORE));
        } finally {
            last.release();
        }
    }

    /** Takes no more, and drops the backlog. */
    synchronized void close() {
        closed = true;
        backlog.clear();
    }
}
