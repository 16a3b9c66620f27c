package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.Unpooled;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.exceptions.ConnectionErrorException;
import io.rsocket.frame.CancelFrameCodec;
import io.rsocket.frame.ErrorFrameCodec;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameType;
import io.rsocket.frame.KeepAliveFrameCodec;
import io.rsocket.frame.RequestResponseFrameCodec;
import io.rsocket.frame.RequestStreamFrameCodec;
import io.rsocket.frame.SetupFrameCodec;
import io.rsocket.util.EmptyPayload;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.stream.DuplexStream;
import io.verbflux.internal.TransportStreams;
import io.verbflux.rsocket.Rig.Link;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** The frames that wait for the peer: their order and their bound. */
@ExpectedWarnings({"RSocket frames wait for the peer", "the test's own"})
class SendQueueTest {
    private static final int BOUND = 200_000;
    private static final String OVER_THE_BOUND =
            "2\\d{5} bytes of RSocket frames wait for the peer, which is over the limit of 200000\\. .*maxQueuedBytes.*";

    @RegisterExtension
    final Rig rig = new Rig();

    @ContractTest(Coverage.ONCE)
    void aKeepAliveOvertakesQueuedDataWhichKeepsItsOrder(Testbed bed) {
        Link link = rig.link(bed);
        int count = 400;
        for (int number = 0; number < count; number++) {
            rig.send(link.duplex(), number, number % 2 == 0 ? 1000 : 5000);
        }
        link.duplex().sendFrame(0, KeepAliveFrameCodec.encode(rig.allocator, true, 0, Unpooled.EMPTY_BUFFER));

        ByteBuf first = link.peersFrames(Route.CONTROL).blockFirst(LIMIT);

        assertThat(FrameHeaderCodec.frameType(first)).isEqualTo(FrameType.KEEPALIVE);
        assertInOrder(link.peersFrames().take(count).collectList().block(LIMIT), count);
    }

    @TestbedTest
    void eachThreadsFramesKeepTheirOrderWhileThePeerFallsBehindAndCatchesUp(Testbed bed) {
        Link link = rig.link(bed);
        int count = 3000;
        CompletableFuture<List<ByteBuf>> frames =
                link.peersFrames().take(3L * count).collectList().toFuture();

        IntStream.of(1, 3, 5)
                .mapToObj(stream -> Await.onThread(() -> {
                    for (int number = 0; number < count; number++) {
                        rig.send(link.duplex(), stream, number, number % 100 == 0 ? 70_000 : 200);
                    }
                }))
                .toList()
                .forEach(Await::result);

        IntStream.of(1, 3, 5)
                .forEach(stream -> assertInOrder(
                        Await.result(frames).stream()
                                .filter(frame -> FrameHeaderCodec.streamId(frame) == stream)
                                .toList(),
                        count));
    }

    /** No frame can follow the one that is missing, so the connection must not stay. */
    @TestbedTest(Coverage.ONCE)
    void anErrorWhileAFrameIsWrittenEndsTheConnection(Testbed bed) {
        Link link = rig.link(bed);
        ByteBuf cancel = CancelFrameCodec.encode(rig.allocator, 1);
        ByteBuf frame = new CompositeByteBuf(rig.allocator, false, 2, cancel) {
            @Override
            public int readableBytes() {
                throw new InternalError("the test's own");
            }
        };

        link.duplex().sendFrame(1, frame);

        assertThat(Await.failure(link.duplex().onClose().toFuture())).hasMessage("the test's own");
    }

    @TestbedTest(Coverage.ONCE)
    void framesThatHaveLeftDoNotCountAgainstTheBound(Testbed bed) {
        Link link = rig.link(bed, transport -> transport.maxQueuedBytes(BOUND));
        for (int round = 0; round < 10; round++) {
            for (int number = 0; number < 38; number++) {
                rig.send(link.duplex(), number, 5000);
            }
            assertInOrder(link.peersFrames().take(38).collectList().block(LIMIT), 38);
        }
        assertThat(link.duplex().isDisposed()).isFalse();
    }

    @ContractTest(Coverage.ONCE)
    void beyondTheBoundThePeerGetsTheFramesBeforeTheGapAndThenTheReason(Testbed bed) {
        Link link = rig.link(bed, transport -> transport.maxQueuedBytes(BOUND));
        List<ByteBuf> sent;
        try (LogCapture log = new LogCapture()) {
            sent = IntStream.range(0, 200)
                    .mapToObj(number -> rig.send(link.duplex(), number, 5000))
                    .toList();
            assertThat(log.hasWarningWith("over the limit of " + BOUND)).isTrue();
        }

        assertThat(link.duplex().isDisposed()).isTrue();
        assertThat(sent).allMatch(frame -> frame.refCnt() == 0);
        assertFails(link.duplex().onClose(), ResourceLimitException.class, "maxQueuedBytes");
        List<ByteBuf> frames = link.peersFrames().collectList().block(LIMIT);
        assertThat(ErrorFrameCodec.dataUtf8(frames.remove(frames.size() - 1))).matches(OVER_THE_BOUND);
        assertThat(frames).isNotEmpty();
        assertInOrder(frames, frames.size());
    }

    @TestbedTest
    void beyondTheBoundOpenRequestsFailWithTheValueTheLimitAndTheFix(Testbed bed) {
        Testbed.Acceptor stalled = bed.accept(bed.server().initiatorDepth(1));
        RSocket client = Rig.connect(
                bed,
                RSocketConnector.create(),
                rig.transport(bed.client(stalled.bound()).initiatorDepth(1)).maxQueuedBytes(BOUND));
        CompletableFuture<Payload> open = client.requestResponse(Rig.payload(1)).toFuture();

        for (int request = 0; request < 1000; request++) {
            client.fireAndForget(Rig.payload(1000)).onErrorComplete().subscribe();
        }

        assertThat(Await.failure(open))
                .isInstanceOf(ConnectionErrorException.class)
                .hasMessageMatching(OVER_THE_BOUND);
        assertThat(client.isDisposed()).isTrue();
        stalled.next().dispose();
    }

    @ContractTest(Coverage.ONCE)
    void aResponderThatFloodsItsLoopUnpacedIsCancelledAndLosesOnlyThatConnection(Testbed bed) {
        int count = scaled(5000, 1000);
        AtomicInteger emitted = new AtomicInteger();
        Flux<Payload> values = Flux.range(0, count)
                .doOnNext(number -> emitted.incrementAndGet())
                .map(number -> Rig.payload(1000));
        // It starts after its request, so it may be hot, and is not paced. The client's answer arrives on the loop.
        SocketAcceptor flood = (setup, requester) -> Mono.just(new RSocket() {
            @Override
            public Flux<Payload> requestStream(Payload request) {
                return requester.requestResponse(request).onErrorComplete().thenMany(values);
            }
        });
        CloseableServer server = Rig.bind(
                bed, RSocketServer.create(flood), rig.transport(bed.server()).maxQueuedBytes(BOUND));
        RSocket paced = rig.connect(bed, server);

        Throwable failure = Await.failure(
                rig.connect(bed, server).requestStream(Rig.payload(1)).then().toFuture());

        assertThat(failure).isInstanceOf(ConnectionErrorException.class).hasMessageMatching(OVER_THE_BOUND);
        assertThat(emitted.get()).isLessThan(count / 2);
        assertThat(paced.requestStream(Rig.payload(1)).limitRate(64).count().block(LIMIT))
                .isEqualTo(count);
    }

    @ContractTest(Coverage.ONCE)
    void aLazyResponderStaysBelowTheBoundWhateverThePeerRequests(Testbed bed) {
        int count = scaled(5000, 1000);
        SocketAcceptor lazy =
                SocketAcceptor.forRequestStream(request -> Flux.range(0, count).map(number -> Rig.payload(1000)));
        CloseableServer server = Rig.bind(
                bed, RSocketServer.create(lazy), rig.transport(bed.server()).maxQueuedBytes(BOUND));

        assertThat(rig.connect(bed, server)
                        .requestStream(Rig.payload(1))
                        .count()
                        .block(LIMIT))
                .isEqualTo(count);
    }

    /** A responder with a small window, and a plain client that has sent its SETUP and reads nothing. */
    private RdmaConnection stalledClient(Testbed bed, RSocket responder) {
        CloseableServer server = Rig.bind(
                bed,
                RSocketServer.create(SocketAcceptor.with(responder)),
                rig.transport(bed.server().initiatorDepth(1)));
        RdmaConnection client = bed.own(bed.client(server.port())
                .connect()
                .contextWrite(TransportStreams.askFor(Route.TRANSPORT_STREAMS))
                .block(LIMIT));
        write(
                Rig.stream(client, Route.CONTROL),
                SetupFrameCodec.encode(rig.allocator, false, 600_000, 600_000, "a/b", "a/b", EmptyPayload.INSTANCE));
        return client;
    }

    private static void write(DuplexStream stream, ByteBuf frame) {
        assertThat(stream.output().write(frame, new FrameEncoder())).isTrue();
        frame.release();
    }

    @TestbedTest(Coverage.ONCE)
    void requestsWaitWhileThePeerReadsNoRepliesAndAreStillHandledWhenItCloses(Testbed bed) {
        int count = 2000;
        AtomicInteger handled = new AtomicInteger();
        RSocket responder = new RSocket() {
            @Override
            public Mono<Payload> requestResponse(Payload request) {
                handled.incrementAndGet();
                return Mono.just(Rig.payload(20_000));
            }
        };
        RdmaConnection client = stalledClient(bed, responder);
        DuplexStream requests = Rig.stream(client, Route.REQUESTS);
        for (int request = 0; request < count; request++) {
            write(
                    requests,
                    RequestResponseFrameCodec.encodeReleasingPayload(
                            rig.allocator, 2 * request + 1, Rig.payload(1000)));
        }
        Await.until("a request is handled", () -> handled.get() > 0);
        // The window holds 12 replies, the stream 4 and the backlog 4.
        assertThat(Await.settled(handled::get)).isLessThan(25);

        Await.completion(client.disposeGracefully());

        Await.until("every request is handled", () -> handled.get() == count);
    }

    @TestbedTest(Coverage.ONCE)
    void aHotStreamThatWaitsForThePeerCanBeCancelled(Testbed bed) {
        Sinks.Many<Payload> sink = Sinks.many().multicast().directBestEffort();
        RSocket responder = new RSocket() {
            @Override
            public Flux<Payload> requestStream(Payload request) {
                return sink.asFlux();
            }
        };
        DuplexStream requests = Rig.stream(stalledClient(bed, responder), Route.REQUESTS);
        write(requests, RequestStreamFrameCodec.encodeReleasingPayload(rig.allocator, 1, 1000, Rig.payload(1)));
        Await.until("the sink has its subscriber", () -> sink.currentSubscriberCount() == 1);
        Await.pause(Await.QUIET);
        for (int value = 0; value < 100; value++) {
            sink.tryEmitNext(Rig.payload(20_000)).orThrow();
        }

        write(requests, CancelFrameCodec.encode(rig.allocator, 1));

        Await.until("the stream is cancelled", () -> sink.currentSubscriberCount() == 0);
    }

    @Test
    void theBoundMustBePositive() {
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> RdmaClientTransport.create(RdmaClient.create()).maxQueuedBytes(0))
                .withMessageContainingAll("maxQueuedBytes", "0");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> RdmaServerTransport.create(RdmaServer.create()).maxQueuedBytes(-1))
                .withMessageContainingAll("maxQueuedBytes", "-1");
    }

    static void assertInOrder(List<ByteBuf> frames, int count) {
        assertThat(frames.stream().map(Rig::numberOf).toList())
                .isEqualTo(IntStream.range(0, count).boxed().toList());
    }
}
