package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.rsocket.DuplexConnection;
import io.rsocket.RSocketErrorException;
import io.rsocket.exceptions.ConnectionCloseException;
import io.rsocket.exceptions.ConnectionErrorException;
import io.rsocket.exceptions.RejectedException;
import io.rsocket.frame.ErrorFrameCodec;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameType;
import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.connection.PeerLog;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.internal.ReactiveConnection;
import java.lang.System.Logger.Level;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.core.publisher.Sinks;

/** A connection as RSocket sees it. It is made on the connection's loop, and then any thread may call. */
final class RdmaDuplexConnection implements DuplexConnection {
    /** How long the frames of a peer that has gone wait for RSocket to ask for them, as during a slow setup. */
    private static final Duration UNREAD_LIMIT = Duration.ofSeconds(5);

    private static final String SHUTTING_DOWN = "the server is shutting down, and has not run this request";

    private final Thread loop = Thread.currentThread();
    private final ReactiveConnection connection;
    private final ByteBufAllocator allocator;
    private final List<DuplexStream> streams;
    private final Routing routing;
    private final FrameSender sender;

    /** Null on a client. */
    private final @Nullable OpenRequests requests;

    private final AtomicReference<@Nullable FrameReceiver> receiver = new AtomicReference<>();
    private final AtomicBoolean closing = new AtomicBoolean();
    private final Sinks.Empty<Void> inputOver = Sinks.empty();
    private final Sinks.Empty<Void> closed = Sinks.empty();
    private volatile @Nullable Throwable failure;

    /** Both are there once RSocket has subscribed. */
    private volatile @Nullable DemandPacer pacer;

    private volatile @Nullable FrameReader reader;

    RdmaDuplexConnection(RdmaConnection connection, boolean isClient, Settings settings) {
        this.connection = (ReactiveConnection) connection;
        allocator = settings.allocator();
        List<DuplexStream> agreed = this.connection.streams();
        boolean hasStreams = agreed.size() > Route.TRANSPORT_STREAMS;
        streams = hasStreams ? agreed : agreed.subList(0, 1);
        requests = isClient ? null : new OpenRequests();
        routing = new Routing(isClient, hasStreams);
        sender = new FrameSender(
                streams,
                routing,
                connection.negotiated().maxMessageBytes(),
                settings,
                this.connection::execute,
                this::fail,
                this::abort);
        sender.start(this::onDrained);
        // RSocket fails its streams when told of the close, so the peer's last frames must come first.
        Mono<Void> unread = Mono.defer(() -> Mono.delay(UNREAD_LIMIT))
                .then(Mono.defer(() -> takesAll() ? Mono.never() : Mono.empty()));
        connection
                .onDispose()
                .then(Mono.firstWithSignal(inputOver.asMono(), unread))
                .subscribe(null, noTimer -> onGone(), this::onGone);
    }

    @Override
    public void sendFrame(int streamId, ByteBuf frame) {
        FrameType type = FrameHeaderCodec.frameType(frame);
        routing.onSending(frame, type);
        int ended = OpenRequests.endedBy(type, frame);
        DemandPacer current = pacer;
        if (Routing.isConnectionError(streamId, type)) {
            sender.sendLast(frame);
        } else if (current != null) {
            current.send(streamId, type, frame);
        } else {
            sender.send(routing.routeOf(streamId, type), frame, false);
        }
        if (requests != null && ended != 0) {
            requests.end(streamId, ended);
            closeIfDrained();
        }
    }

    /** On a server: takes no more requests, and closes after the last that it has. */
    void drain() {
        Objects.requireNonNull(requests).drain();
        closeIfDrained();
    }

    private void closeIfDrained() {
        if (requests != null && requests.isDrained()) {
            // In a task, as the frame that has ended the last request may have yet to reach RSocket.
            connection.execute(() -> {
                if (requests.isDrained()) {
                    sendErrorAndClose(new ConnectionCloseException(SHUTTING_DOWN));
                }
            });
        }
    }

    /** Resumption counts frames at both ends, so none may be dropped or added then. */
    private boolean isTaken(ByteBuf frame) {
        if (requests == null) {
            return true;
        }
        int streamId = FrameHeaderCodec.streamId(frame);
        FrameType type = FrameHeaderCodec.frameType(frame);
        if (!requests.onReceived(streamId, type, frame, routing.mayChangeFrames())) {
            sender.send(
                    routing.routeOf(streamId, FrameType.ERROR),
                    ErrorFrameCodec.encode(alloc(), streamId, new RejectedException(SHUTTING_DOWN)),
                    true);
            return false;
        }
        if (!type.isRequestType()) {
            closeIfDrained();
        }
        return true;
    }

    private void onDrained() {
        DemandPacer current = pacer;
        if (current != null) {
            current.resume();
        }
        onDemand();
    }

    /** The loop then looks at every stream. */
    private void onDemand() {
        streams.get(0).input().onDemand();
    }

    @Override
    public void sendErrorAndClose(RSocketErrorException error) {
        Throwable eviction = sender.eviction();
        if (eviction != null) {
            fail(eviction);
        } else if (closing.compareAndSet(false, true)) {
            sender.sendLast(ErrorFrameCodec.encode(alloc(), 0, error));
            disconnect();
        }
    }

    @Override
    public void dispose() {
        if (closing.compareAndSet(false, true)) {
            sender.close();
            disconnect();
        }
    }

    private void disconnect() {
        connection.disposeGracefully().onErrorComplete().subscribe();
        if (receiver.get() == null) {
            inputOver.tryEmitEmpty();
        }
    }

    /** Ends the connection, and tells the log, the peer and this end's requests why. */
    private void fail(Throwable cause) {
        if (!closing.compareAndSet(false, true)) {
            return;
        }
        failure = cause;
        warnOfEnd(cause);
        sender.close();
        sender.closeWith(errorFrame(cause));
        disconnect();
        // A publisher that floods from the loop would never let it get to the end of the input.
        if (Thread.currentThread().equals(loop)) {
            report(cause);
        } else if (receiver.get() == null) {
            closed.tryEmitError(cause);
        }
    }

    /** Cuts short an end that was still delivering its frames. */
    private void abort(Throwable cause) {
        closing.set(true);
        failure = cause;
        warnOfEnd(cause);
        connection.dispose();
    }

    private void warnOfEnd(Throwable cause) {
        log().log(
                        PeerLog.Kind.BAD_INPUT,
                        Level.WARNING,
                        "ending " + this + ": " + cause.getMessage(),
                        cause instanceof RdmaException ? null : cause);
    }

    /** Only an error frame makes RSocket fail its requests with more than a bare ClosedChannelException. */
    private void report(Throwable cause) {
        FrameReceiver current = receiver.get();
        if (current != null) {
            if (current.takesAll()) {
                current.onNext(errorFrame(cause));
            }
            current.finish(cause);
        }
        closed.tryEmitError(cause);
    }

    private ByteBuf errorFrame(Throwable cause) {
        String text = cause instanceof RdmaException ? cause.getMessage() : null;
        return ErrorFrameCodec.encode(
                alloc(), 0, new ConnectionErrorException(text != null ? text : "a frame could not be handled"));
    }

    @Override
    public Flux<ByteBuf> receive() {
        return new Flux<>() {
            @Override
            public void subscribe(CoreSubscriber<? super ByteBuf> actual) {
                attach(actual);
            }
        };
    }

    private void attach(CoreSubscriber<? super ByteBuf> actual) {
        FrameReceiver first =
                new FrameReceiver(actual, this::onDemand, this::onSubscriberFailure, this::onInputCancelled);
        if (receiver.compareAndSet(null, first)) {
            DemandPacer newPacer = new DemandPacer(loop, connection::execute, allocator, routing, sender, first);
            FrameReader newReader = new FrameReader(
                    streams, allocator, routing, sender, first, newPacer, this::isTaken, this::onInputEnd);
            pacer = newPacer;
            reader = newReader;
            newReader.attach();
            first.start();
        } else {
            Operators.error(actual, new IllegalStateException("the frames of " + connection + " have a subscriber"));
        }
    }

    PeerLog log() {
        return connection.log();
    }

    private boolean takesAll() {
        FrameReceiver current = receiver.get();
        return current != null && current.takesAll();
    }

    private void onInputEnd(@Nullable Throwable end) {
        if (end != null && !(end instanceof ConnectionLostException)) {
            fail(end);
        }
        boolean lost = end != null && !closing.get();
        if (lost) {
            Tasks.LOG.log(Level.DEBUG, () -> this + " was lost", end);
        }
        dispose();
        Throwable cause = failure;
        FrameReceiver current = receiver.get();
        try {
            if (cause != null) {
                report(cause);
            } else if (current != null) {
                current.finish(lost ? new ClosedChannelException().initCause(end) : null);
            }
        } finally {
            inputOver.tryEmitEmpty();
        }
    }

    private void onSubscriberFailure(Throwable cause) {
        if (Thread.currentThread().equals(loop)) {
            onInputEnd(cause);
        } else {
            connection.execute(() -> onInputEnd(cause));
        }
    }

    private void onInputCancelled() {
        Objects.requireNonNull(reader).detach();
        dispose();
        inputOver.tryEmitEmpty();
    }

    private void onGone() {
        closing.set(true);
        sender.dispose();
        connection.dispose();
        Throwable cause = failure;
        if (cause == null) {
            closed.tryEmitEmpty();
        } else {
            closed.tryEmitError(cause);
        }
    }

    @Override
    public Mono<Void> onClose() {
        return closed.asMono();
    }

    @Override
    public boolean isDisposed() {
        return closing.get() || connection.isDisposed();
    }

    @Override
    public ByteBufAllocator alloc() {
        return allocator;
    }

    @Override
    public SocketAddress remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public String toString() {
        return "RSocket " + connection;
    }
}
