package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.util.DefaultPayload;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.internal.ReceiveFlux;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A server with default settings and asynchronous publishers, in a JVM that has a small heap and exits if that runs out. */
class SharedLimitTest {
    /** Of 1 KiB each. One stream's values fit half of the heap, and those of three do not fit all of it. */
    private static final int VALUES = 25_000;

    private static final int STALLED_CLIENTS = 6;

    @TestbedTest(Coverage.ONCE)
    void stalledClientsNeitherExhaustTheHeapNorEndAHealthyConnection(Testbed bed) {
        ChildJvm server = start(bed);
        int port = Integer.parseInt(server.awaitLine("port "));
        RSocket healthy = Rig.connect(bed, RSocketConnector.create(), RdmaClientTransport.create(bed.client(port)));

        for (int client = 1; client <= STALLED_CLIENTS; client++) {
            Rig.requestAndStall(bed, port, "distinct");
            server.awaitLine("ended " + client);
        }

        assertThat(healthy.requestStream(DefaultPayload.create("few")).count().block(LIMIT))
                .isEqualTo(1000);
    }

    @TestbedTest(Coverage.ONCE)
    void stalledClientsOfLazyStreamsOfLongValuesDoNotExhaustTheHeap(Testbed bed) {
        int port = Integer.parseInt(start(bed).awaitLine("port "));
        RSocket healthy = Rig.connect(bed, RSocketConnector.create(), RdmaClientTransport.create(bed.client(port)));

        for (int client = 0; client < 40; client++) {
            Rig.requestAndStall(bed, port, "long");
            assertThat(healthy.requestStream(DefaultPayload.create("few"))
                            .count()
                            .block(LIMIT))
                    .isEqualTo(1000);
        }
    }

    /** As on TCP, where they share its memory too. */
    @TestbedTest(Coverage.ONCE)
    void valuesThatShareAPayloadWaitInLittleMemory(Testbed bed) {
        ChildJvm server = start(bed);

        RdmaConnection client = Rig.requestAndStall(bed, Integer.parseInt(server.awaitLine("port ")), "shared");

        assertThat(server.awaitLine("ended 1")).isEqualTo(" onComplete");
        Await.stays("the connection stays", () -> !client.isDisposed());
        Flux<Integer> lengths =
                ReceiveFlux.values(Rig.stream(client, Route.REPLIES).input(), (in, offset, length) -> length);
        assertThat(lengths.takeWhile(length -> length > 1000).count().block(LIMIT))
                .isEqualTo(2L * VALUES + 100);
    }

    private static ChildJvm start(Testbed bed) {
        List<String> flags = List.of(ChildJvm.ADD_OPENS, "-XX:+ExitOnOutOfMemoryError", "-Xmx64m");
        return bed.own(
                ChildJvm.start(List.of(), flags, Server.class, bed.variant().name()));
    }

    static final class Server {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.valueOf(arguments[0]));
            AtomicInteger ended = new AtomicInteger();
            Flux<Payload> lazy = Flux.range(0, 100).map(number -> distinct(3 << 19, number));
            SocketAcceptor acceptor = SocketAcceptor.forRequestStream(request ->
                    request.getDataUtf8().equals("long")
                            ? lazy
                            : values(request.getDataUtf8())
                                    .subscribeOn(Schedulers.boundedElastic())
                                    .doFinally(signal ->
                                            System.out.println("ended " + ended.incrementAndGet() + " " + signal)));
            CloseableServer server =
                    Rig.bind(bed, RSocketServer.create(acceptor), RdmaServerTransport.create(bed.server()));
            System.out.println("port " + server.port());
            ChildJvm.awaitEndOfParent();
        }

        private static Flux<Payload> values(String kind) {
            if (kind.equals("shared")) {
                return Flux.concat(repeated(1024, 2 * VALUES), repeated(1 << 20, 100));
            }
            return Flux.range(0, kind.equals("few") ? 1000 : VALUES).map(number -> distinct(1024, number));
        }

        private static Payload distinct(int bytes, int number) {
            return DefaultPayload.create(ByteBuffer.allocate(bytes).putInt(0, number));
        }

        private static Flux<Payload> repeated(int bytes, int count) {
            return Mono.just(new byte[bytes]).repeat(count - 1).map(DefaultPayload::create);
        }
    }
}
