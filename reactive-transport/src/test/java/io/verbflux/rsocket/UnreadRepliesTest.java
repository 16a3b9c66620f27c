package io.verbflux.rsocket;

import static org.assertj.core.api.Assertions.assertThat;

import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketServer;
import io.rsocket.util.DefaultPayload;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.runtime.Engine;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A server that has no memory for long messages, because one of its clients reads nothing. */
class UnreadRepliesTest {
    private static final int MIB = 1 << 20;

    @RegisterExtension
    final Rig rig = new Rig();

    @TestbedTest(Coverage.ONCE)
    void anotherClientGetsItsLongRepliesWholeAndTheShortOnesBehindThem(Testbed bed) {
        RSocket healthy = rig.connect(bed, overdrawnServer(bed));
        int whole = Fragments.BODY_BYTES;

        List<Payload> requests = List.of(
                request(300_000, -1),
                request(10, -1),
                request(300_000, 0),
                request(300_000, 100),
                request(0, 300_000),
                request(200_000, 150_000),
                request(3 * whole, 2 * whole),
                request(10, 10));
        List<Payload> replies = Await.values(Flux.fromIterable(requests).flatMapSequential(healthy::requestResponse));

        assertThat(replies).hasSameSizeAs(requests).zipSatisfy(requests, UnreadRepliesTest::assertAnswers);
    }

    @TestbedTest(Coverage.ONCE)
    void aStreamsLongValuesArriveInOrderAndItCompletes(Testbed bed) {
        RSocket healthy = rig.connect(bed, overdrawnServer(bed));
        Payload request = request(300_000, 100);

        List<Payload> values = Await.values(healthy.requestStream(request));

        assertThat(values).hasSize(3).allSatisfy(value -> assertAnswers(value, request));
    }

    private CloseableServer overdrawnServer(Testbed bed) {
        RdmaRuntime small = bed.runtime(options -> options.maxBufferedBytes(4 * MIB));
        RSocket responder = new RSocket() {
            @Override
            public Mono<Payload> requestResponse(Payload request) {
                return Mono.just(replyTo(request));
            }

            @Override
            public Flux<Payload> requestStream(Payload request) {
                return request.getDataUtf8().equals("stall")
                        ? Flux.just(Rig.payload(3 * MIB / 2))
                        : Flux.just(replyTo(request), replyTo(request), replyTo(request));
            }
        };
        CloseableServer server = Rig.bind(
                bed,
                RSocketServer.create(SocketAcceptor.with(responder)),
                rig.transport(bed.server().runOn(small).initiatorDepth(1).peerTimeout(Duration.ofHours(1))));
        Rig.requestAndStall(bed, server.port(), "stall");
        Await.until("it holds a quarter of its budget", () -> Engine.of(small).bufferedBytes() > MIB);
        return server;
    }

    /** For a reply of those lengths. A negative one is for no metadata. */
    private static Payload request(int dataBytes, int metadataBytes) {
        return DefaultPayload.create(dataBytes + " " + metadataBytes);
    }

    private static Payload replyTo(Payload request) {
        String[] lengths = request.getDataUtf8().split(" ", -1);
        int dataBytes = Integer.parseInt(lengths[0]);
        int metadataBytes = Integer.parseInt(lengths[1]);
        return DefaultPayload.create(random(dataBytes), metadataBytes < 0 ? null : random(metadataBytes));
    }

    private static byte[] random(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    private static void assertAnswers(Payload actual, Payload request) {
        Payload expected = replyTo(request);
        assertThat(actual.hasMetadata()).isEqualTo(expected.hasMetadata());
        assertThat(actual.getMetadata()).isEqualTo(expected.getMetadata());
        assertThat(actual.getData()).isEqualTo(expected.getData());
    }
}
