package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.rsocket.DuplexConnection;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.frame.PayloadFrameCodec;
import io.rsocket.frame.RequestStreamFrameCodec;
import io.rsocket.frame.SetupFrameCodec;
import io.rsocket.test.LeaksTrackingByteBufAllocator;
import io.rsocket.util.DefaultPayload;
import io.rsocket.util.EmptyPayload;
import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codecs;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.internal.ReactiveConnection;
import io.verbflux.internal.ReceiveFlux;
import io.verbflux.internal.TransportStreams;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes transports and frames, and fails a test that leaves any of their buffers unreleased. */
final class Rig implements AfterEachCallback {
    static final SocketAcceptor ECHO = SocketAcceptor.forRequestResponse(Mono::just);

    final LeaksTrackingByteBufAllocator allocator = LeaksTrackingByteBufAllocator.instrument(new FrameAllocator());

    RdmaClientTransport transport(RdmaClient client) {
        return RdmaClientTransport.create(client).allocator(allocator);
    }

    RdmaServerTransport transport(RdmaServer server) {
        return RdmaServerTransport.create(server).allocator(allocator);
    }

    CloseableServer serve(Testbed bed, SocketAcceptor acceptor) {
        return bind(bed, RSocketServer.create(acceptor), transport(bed.server()));
    }

    RSocket connect(Testbed bed, CloseableServer server) {
        return connect(bed, RSocketConnector.create(), transport(bed.client(server.port())));
    }

    static CloseableServer bind(Testbed bed, RSocketServer server, RdmaServerTransport transport) {
        return bed.own(server.bind(transport).block(LIMIT));
    }

    static RSocket connect(Testbed bed, RSocketConnector connector, RdmaClientTransport transport) {
        return bed.own(connector.connect(transport).block(LIMIT));
    }

    /** A connection whose peer has a small window, and takes nothing until the test asks for its frames. */
    Link link(Testbed bed, UnaryOperator<RdmaClientTransport> options) {
        CompletableFuture<RdmaConnection> accepted = new CompletableFuture<>();
        BoundServer server = bed.own(bed.server()
                .initiatorDepth(1)
                .handle(connection -> {
                    accepted.complete(connection);
                    return connection.onDispose();
                })
                .bind()
                .contextWrite(TransportStreams.askFor(Route.TRANSPORT_STREAMS))
                .block(LIMIT));
        RdmaClientTransport transport =
                options.apply(transport(bed.client(server).initiatorDepth(1)));
        return new Link(bed.own(transport.connect().block(LIMIT)), Await.result(accepted));
    }

    Link link(Testbed bed) {
        return link(bed, transport -> transport);
    }

    /** Sends a frame of stream 1 whose data starts with {@code number}. */
    ByteBuf send(DuplexConnection connection, int number, int dataBytes) {
        return send(connection, 1, number, dataBytes);
    }

    ByteBuf send(DuplexConnection connection, int streamId, int number, int dataBytes) {
        ByteBuf data = allocator.heapBuffer(dataBytes).writeInt(number).writeZero(dataBytes - Integer.BYTES);
        ByteBuf frame = PayloadFrameCodec.encode(allocator, streamId, false, false, true, null, data);
        connection.sendFrame(streamId, frame);
        return frame;
    }

    static DuplexStream stream(RdmaConnection connection, Route route) {
        return ((ReactiveConnection) connection).streams().get(route.index);
    }

    /** A client that requests a stream, and reads nothing. */
    static RdmaConnection requestAndStall(Testbed bed, int port, String kind) {
        RdmaConnection client = bed.own(bed.client(port)
                .connect()
                .contextWrite(TransportStreams.askFor(Route.TRANSPORT_STREAMS))
                .block(LIMIT));
        ByteBufAllocator allocator = new FrameAllocator();
        write(
                client,
                Route.CONTROL,
                SetupFrameCodec.encode(allocator, false, 600_000, 600_000, "a/b", "a/b", EmptyPayload.INSTANCE));
        write(
                client,
                Route.REQUESTS,
                RequestStreamFrameCodec.encodeReleasingPayload(
                        allocator, 1, Long.MAX_VALUE, DefaultPayload.create(kind)));
        return client;
    }

    private static void write(RdmaConnection client, Route route, ByteBuf frame) {
        assertThat(Rig.stream(client, route).output().write(frame, new FrameEncoder()))
                .isTrue();
        frame.release();
    }

    static int numberOf(ByteBuf frame) {
        return PayloadFrameCodec.data(frame).readInt();
    }

    static Payload payload(int bytes) {
        return DefaultPayload.create(new byte[bytes]);
    }

    /** It runs after the testbed has closed, when no loop is left to release anything. */
    @Override
    public void afterEach(ExtensionContext context) {
        allocator.assertHasNoLeaks();
    }

    record Link(DuplexConnection duplex, RdmaConnection peer) {
        /** Those of the client's own streams, which have odd numbers. */
        Flux<ByteBuf> peersFrames() {
            return peersFrames(Route.REQUESTS);
        }

        Flux<ByteBuf> peersFrames(Route route) {
            return ReceiveFlux.values(stream(peer, route).input(), Codecs.bytes())
                    .map(Unpooled::wrappedBuffer);
        }
    }
}
