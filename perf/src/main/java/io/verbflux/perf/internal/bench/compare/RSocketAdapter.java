package io.verbflux.perf.internal.bench.compare;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.rsocket.Closeable;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.frame.decoder.PayloadDecoder;
import io.rsocket.transport.ClientTransport;
import io.rsocket.transport.ServerTransport;
import io.rsocket.transport.netty.client.TcpClientTransport;
import io.rsocket.transport.netty.server.CloseableChannel;
import io.rsocket.transport.netty.server.TcpServerTransport;
import io.rsocket.util.ByteBufPayload;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaServer;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.bench.workload.PingPong;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.text.Address;
import io.verbflux.rsocket.CloseableServer;
import io.verbflux.rsocket.RdmaClientTransport;
import io.verbflux.rsocket.RdmaServerTransport;
import java.time.Duration;
import org.agrona.CloseHelper;
import reactor.core.publisher.Mono;

/** RSocket's request-response against an echo, with zero-copy payloads. Only the transport differs between the two. */
abstract class RSocketAdapter implements Adapter {
    static final class OnTcp extends RSocketAdapter {
        @Override
        public Responder respond(Trial trial) {
            CloseableChannel server = echoOn(TcpServerTransport.create(NettyTcp.server()));
            return new Responder(NettyTcp.address(server.address().getPort()), () -> end(server));
        }

        @Override
        public Driver connect(Trial trial, String address) {
            RSocket requester = requestOn(TcpClientTransport.create(NettyTcp.client(address)));
            return new Driver("tcp", pingPong(requester, trial), () -> end(requester));
        }
    }

    static final class OnVerbflux extends RSocketAdapter {
        @Override
        public Responder respond(Trial trial) {
            RdmaRuntime runtime = trial.settings().build();
            String host = LocalServer.host(runtime, trial.settings().provider());
            CloseableServer server = echoOn(RdmaServerTransport.create(
                    RdmaServer.create().runOn(runtime).host(host).port(0)));
            return new Responder(
                    new Address(host, server.port()).toString(),
                    () -> CloseHelper.closeAll(() -> end(server), runtime));
        }

        @Override
        public Driver connect(Trial trial, String address) {
            RdmaRuntime runtime = trial.settings().build();
            Address server = Address.parse(address);
            RSocket requester = requestOn(RdmaClientTransport.create(
                    RdmaClient.create().runOn(runtime).host(server.host()).port(server.port())));
            // RSocket does not show its connection, so the medium is not known.
            return new Driver(
                    "", pingPong(requester, trial), () -> CloseHelper.closeAll(() -> end(requester), runtime));
        }
    }

    private static <T extends Closeable> T echoOn(ServerTransport<T> transport) {
        RSocketServer server = RSocketServer.create(SocketAcceptor.forRequestResponse(Mono::just))
                .payloadDecoder(PayloadDecoder.ZERO_COPY);
        return ServiceClient.await(server.bind(transport), Duration.ZERO);
    }

    private static RSocket requestOn(ClientTransport transport) {
        return ServiceClient.await(
                RSocketConnector.create()
                        .payloadDecoder(PayloadDecoder.ZERO_COPY)
                        .connect(transport),
                Duration.ZERO);
    }

    private static PingPong pingPong(RSocket requester, Trial trial) {
        ByteBuf body =
                Unpooled.unreleasableBuffer(Unpooled.wrappedBuffer(new NumberedMessage(trial.sizeBytes()).body()));
        return new PingPong(self -> requester
                .requestResponse(ByteBufPayload.create(body.slice()))
                .subscribe(
                        reply -> {
                            reply.release();
                            self.onReply();
                        },
                        self::fail));
    }

    private static void end(Closeable closeable) {
        closeable.dispose();
        ServiceClient.await(closeable.onClose().onErrorComplete().thenReturn(true), Duration.ZERO);
    }
}
