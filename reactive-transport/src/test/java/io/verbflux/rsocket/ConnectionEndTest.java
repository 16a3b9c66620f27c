package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.rsocket.DuplexConnection;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.core.Resume;
import io.rsocket.exceptions.ConnectionErrorException;
import io.rsocket.exceptions.RejectedSetupException;
import io.rsocket.frame.ErrorFrameCodec;
import io.rsocket.plugins.DuplexConnectionInterceptor;
import io.rsocket.util.ByteBufPayload;
import io.rsocket.util.DefaultPayload;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.rsocket.Rig.Link;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** Each way that a connection ends. The rig also checks that none of them leaves a buffer unreleased. */
@ExpectedWarnings({"is unknown", "shorter than an RSocket frame's header"})
class ConnectionEndTest {
    private static final int QUEUED = 100;

    @RegisterExtension
    final Rig rig = new Rig();

    @TestbedTest
    void disposeReleasesQueuedFramesAndLaterOnes(Testbed bed) {
        Link link = rig.link(bed);
        List<ByteBuf> frames = fillQueue(link.duplex());

        link.duplex().dispose();

        assertReleased(frames);
        assertReleased(List.of(rig.send(link.duplex(), 0, 5000)));
        Await.completion(link.peersFrames().then());
        Await.completion(link.duplex().onClose());
    }

    @ContractTest(Coverage.ONCE)
    void anErrorFollowsTheQueuedFramesAndNothingFollowsIt(Testbed bed) {
        Link link = rig.link(bed);
        List<ByteBuf> sent = fillQueue(link.duplex());

        link.duplex().sendErrorAndClose(new ConnectionErrorException("first"));
        link.duplex().sendErrorAndClose(new ConnectionErrorException("second"));

        assertReleased(sent);
        assertReleased(List.of(rig.send(link.duplex(), 0, 5000)));
        List<ByteBuf> frames = link.peersFrames().collectList().block(LIMIT);
        assertThat(ErrorFrameCodec.dataUtf8(frames.remove(frames.size() - 1))).isEqualTo("first");
        SendQueueTest.assertInOrder(frames, QUEUED);
        Await.completion(link.duplex().onClose());
    }

    @ContractTest(Coverage.ONCE)
    void aPeerThatDisconnectsLeavesNoFrameQueued(Testbed bed) {
        Link link = rig.link(bed);
        CompletableFuture<Void> input = link.duplex().receive().then().toFuture();
        List<ByteBuf> frames = fillQueue(link.duplex());

        link.peer().dispose();

        assertThat(Await.failure(input)).isInstanceOf(ClosedChannelException.class);
        Await.completion(link.duplex().onClose());
        assertReleased(frames);
    }

    @TestbedTest(Coverage.ONCE)
    void aPeerThatIsKilledFailsOpenRequestsAndLeavesNoFrameQueued(Testbed bed) {
        ChildJvm child = bed.own(ChildJvm.start(StalledServer.class));
        int port = Integer.parseInt(child.awaitLine("port "));
        RSocket client = Rig.connect(bed, RSocketConnector.create(), rig.transport(bed.client(port)));
        List<ByteBuf> data = IntStream.range(0, QUEUED)
                .mapToObj(request -> rig.allocator.heapBuffer().writeZero(5000))
                .toList();
        List<CompletableFuture<Payload>> responses = data.stream()
                .map(bytes ->
                        client.requestResponse(ByteBufPayload.create(bytes)).toFuture())
                .toList();
        assertThat(data).as("frames that wait").anyMatch(bytes -> bytes.refCnt() > 0);

        child.dispose();

        responses.forEach(response -> assertThat(Await.failure(response)).isInstanceOf(ClosedChannelException.class));
        assertReleased(data);
    }

    @TestbedTest(Coverage.ONCE)
    void aClientThatIsNotAdmittedFailsToConnect(Testbed bed) {
        CloseableServer server = Rig.bind(
                bed, RSocketServer.create(Rig.ECHO), rig.transport(bed.server().admit(request -> Mono.just(false))));

        assertFails(
                RSocketConnector.connectWith(rig.transport(bed.client(server.port()))),
                ConnectFailedException.class,
                "does not admit");
    }

    @ContractTest(Coverage.ONCE)
    void aRejectedSetupFailsTheRequestsThatWereSentBehindIt(Testbed bed) {
        CompletableFuture<RSocket> decision = new CompletableFuture<>();
        RSocket client = rig.connect(bed, rig.serve(bed, (setup, requester) -> Mono.fromFuture(decision)));
        List<CompletableFuture<Payload>> responses = IntStream.range(0, QUEUED)
                .mapToObj(request -> client.requestResponse(Rig.payload(5000)).toFuture())
                .toList();

        decision.completeExceptionally(new IllegalStateException("not today"));

        responses.forEach(response -> assertThat(Await.failure(response))
                .isInstanceOf(RejectedSetupException.class)
                .hasMessage("not today"));
    }

    @TestbedTest(Coverage.ONCE)
    void aClientThatSpeaksNoRSocketLosesOnlyItsOwnConnection(Testbed bed) {
        CloseableServer server = rig.serve(bed, Rig.ECHO);
        for (String message : List.of("", "hi", "a message that is long enough for a header")) {
            RdmaConnection plainClient = bed.connect(bed.client(server.port()));
            plainClient.trySend(message, Codecs.utf8());
            Await.completion(plainClient.onDispose());
        }

        assertThat(rig.connect(bed, server).requestResponse(Rig.payload(1)).block(LIMIT))
                .isNotNull();
    }

    @TestbedTest(Coverage.ONCE)
    void aFrameTooShortForAHeaderFailsOpenRequests(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        RSocket client = Rig.connect(bed, RSocketConnector.create(), rig.transport(bed.client(acceptor.bound())));
        CompletableFuture<Payload> open = client.requestResponse(Rig.payload(1)).toFuture();

        acceptor.next().trySend("hi", Codecs.utf8());

        assertThat(Await.failure(open))
                .isInstanceOf(ConnectionErrorException.class)
                .hasMessageContainingAll("2 bytes", "header of 6", "must use RSocket");
    }

    @TestbedTest(Coverage.ONCE)
    void aFrameOfAnUnknownTypeFailsOpenRequests(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        RSocket client = Rig.connect(bed, RSocketConnector.create(), rig.transport(bed.client(acceptor.bound())));
        CompletableFuture<Payload> open = client.requestResponse(Rig.payload(1)).toFuture();

        acceptor.next().trySend(new byte[] {0, 0, 0, 0, 0x70, 0}, Codecs.bytes());

        assertThat(Await.failure(open)).isInstanceOf(ConnectionErrorException.class);
    }

    @ContractTest(Coverage.ONCE)
    void whatAClientSentBeforeItsDisposeArrives(Testbed bed) {
        AtomicInteger arrived = new AtomicInteger();
        RSocket client = rig.connect(
                bed, rig.serve(bed, SocketAcceptor.forFireAndForget(p -> Mono.fromRunnable(arrived::incrementAndGet))));

        for (int request = 0; request < QUEUED; request++) {
            client.fireAndForget(Rig.payload(5000)).block(LIMIT);
        }
        client.dispose();

        Await.until("every request has arrived", () -> arrived.get() == QUEUED);
        Await.completion(client.onClose());
    }

    @TestbedTest
    void aServersDisposeCancelsItsRespondersAndFailsItsClientsRequests(Testbed bed) {
        CompletableFuture<Payload> answer = new CompletableFuture<>();
        CloseableServer server = rig.serve(bed, SocketAcceptor.forRequestResponse(p -> Mono.fromFuture(answer)));
        CompletableFuture<Payload> open =
                rig.connect(bed, server).requestResponse(Rig.payload(1)).toFuture();
        Await.until("the responder has the request", () -> answer.getNumberOfDependents() > 0);

        server.dispose();

        assertThat(Await.failure(open)).isInstanceOf(ClosedChannelException.class);
        Await.until("the responder is cancelled", answer::isCancelled);
        Await.completion(server.onClose());
        assertThat(server.isDisposed()).isTrue();
    }

    @TestbedTest(Coverage.ONCE)
    void aResumableStreamGoesOnOverANewConnection(Testbed bed) {
        int count = 1000;
        SocketAcceptor numbers = SocketAcceptor.forRequestStream(
                request -> Flux.range(0, count).map(number -> DefaultPayload.create(number.toString())));
        // A session holds its frames beyond the test, so these are not the rig's transports.
        CloseableServer server = Rig.bind(
                bed, RSocketServer.create(numbers).resume(new Resume()), RdmaServerTransport.create(bed.server()));
        List<DuplexConnection> connections = new CopyOnWriteArrayList<>();
        RSocketConnector connector = RSocketConnector.create()
                .resume(new Resume().retry(Retry.fixedDelay(100, Duration.ofMillis(10))))
                .interceptors(registry -> registry.forConnection((type, connection) -> {
                    if (type == DuplexConnectionInterceptor.Type.SOURCE) {
                        connections.add(connection);
                    }
                    return connection;
                }));
        RSocket client = Rig.connect(bed, connector, RdmaClientTransport.create(bed.client(server.port())));

        List<Integer> received = client.requestStream(Rig.payload(1))
                .limitRate(16)
                .map(payload -> Integer.valueOf(payload.getDataUtf8()))
                .doOnNext(number -> {
                    if (number == count / 2) {
                        connections.get(0).dispose();
                    }
                })
                .collectList()
                .block(LIMIT);

        assertThat(received).isEqualTo(IntStream.range(0, count).boxed().toList());
        assertThat(connections).hasSizeGreaterThan(1);
    }

    private List<ByteBuf> fillQueue(DuplexConnection connection) {
        List<ByteBuf> frames = IntStream.range(0, QUEUED)
                .mapToObj(number -> rig.send(connection, number, 5000))
                .toList();
        assertThat(frames.get(QUEUED - 1).refCnt()).as("the last frame waits").isOne();
        return frames;
    }

    private static void assertReleased(List<ByteBuf> frames) {
        assertThat(frames).extracting(ByteBuf::refCnt).containsOnly(0);
    }

    static final class StalledServer {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.RC);
            System.out.println(
                    "port " + bed.accept(bed.server().initiatorDepth(1)).bound().port());
            ChildJvm.awaitEndOfParent();
        }
    }
}
