package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.exceptions.ConnectionErrorException;
import io.rsocket.frame.ErrorFrameCodec;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameType;
import io.rsocket.frame.KeepAliveFrameCodec;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.rsocket.Rig.Link;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Flux;

/** The frames that wait for the peer: their order and their bound. */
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

        List<ByteBuf> frames = link.peersFrames().take(count + 1).collectList().block(LIMIT);

        int position = frames.stream().map(FrameHeaderCodec::frameType).toList().indexOf(FrameType.KEEPALIVE);
        assertThat(position).as("frames ahead of the keep-alive").isBetween(0, count / 4);
        frames.remove(position);
        assertInOrder(frames, count);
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
    void aResponderThatFloodsItsLoopIsCancelledAndLosesOnlyThatConnection(Testbed bed) {
        int count = scaled(5000, 1000);
        AtomicInteger emitted = new AtomicInteger();
        SocketAcceptor flood = SocketAcceptor.forRequestStream(request -> Flux.range(0, count)
                .doOnNext(number -> emitted.incrementAndGet())
                .map(number -> Rig.payload(1000)));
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
