package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Coverage.ONCE;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;

import io.rsocket.DuplexConnection;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.core.Resume;
import io.rsocket.lease.Lease;
import io.rsocket.plugins.DuplexConnectionInterceptor;
import io.rsocket.resume.InMemoryResumableFramesStore;
import io.rsocket.util.DefaultPayload;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** Programs that use no back-pressure of their own, and complete on RSocket's TCP transport. */
class FloodTest {
    private static final int KIB = 1 << 10;
    private static final int MIB = 1 << 20;

    /** Far less than any of these programs sends, so they pass only if they are paced. */
    private static final int SMALL_QUEUE_BYTES = 2 * MIB;

    private static Payload numbered(int number, int bytes) {
        return DefaultPayload.create(ByteBuffer.allocate(bytes).putInt(0, number));
    }

    private static Flux<Payload> values(int count, int bytes) {
        return Flux.range(0, count).map(number -> numbered(number, bytes));
    }

    /** Counts the values, and fails at the first that is out of order. */
    private static Mono<Integer> inOrder(Publisher<Payload> values) {
        return Flux.from(values).reduce(0, (next, value) -> {
            assertThat(value.data().getInt(0)).isEqualTo(next);
            return next + 1;
        });
    }

    private static Mono<Long> requestAtOnce(RSocket requester, int count, int bytes) {
        return Flux.range(0, count)
                .flatMap(number -> requester.requestResponse(numbered(number, bytes)), count)
                .count();
    }

    private static SocketAcceptor replying(int bytes) {
        return SocketAcceptor.forRequestResponse(request -> Mono.just(numbered(0, bytes)));
    }

    private static RSocket connect(Testbed bed, RSocketServer server, RSocketConnector connector) {
        CloseableServer bound = Rig.bind(bed, server, RdmaServerTransport.create(bed.server()));
        return Rig.connect(bed, connector, RdmaClientTransport.create(bed.client(bound.port())));
    }

    private static RSocket connectWithSmallQueues(Testbed bed, RSocketServer server, RSocketConnector connector) {
        CloseableServer bound =
                Rig.bind(bed, server, RdmaServerTransport.create(bed.server()).maxQueuedBytes(SMALL_QUEUE_BYTES));
        return Rig.connect(
                bed,
                connector,
                RdmaClientTransport.create(bed.client(bound.port())).maxQueuedBytes(SMALL_QUEUE_BYTES));
    }

    private static void stream(Testbed bed, int count) {
        RSocket client = connect(
                bed,
                RSocketServer.create(SocketAcceptor.forRequestStream(request -> values(count, KIB))),
                RSocketConnector.create());
        assertThat(inOrder(client.requestStream(Rig.payload(1))).block(LIMIT)).isEqualTo(count);
    }

    private static void longReplies(Testbed bed, int count) {
        RSocket client = connect(bed, RSocketServer.create(replying(MIB)), RSocketConnector.create());
        assertThat(requestAtOnce(client, count, 4).block(LIMIT)).isEqualTo(count);
    }

    /** The client leaves at once, so its last frame must not overtake the requests. */
    private static void fireAndForget(Testbed bed, int count) {
        AtomicInteger next = new AtomicInteger();
        SocketAcceptor counter = SocketAcceptor.forFireAndForget(request -> Mono.fromRunnable(() -> {
            int number = request.data().getInt(0);
            next.compareAndSet(number, number + 1);
        }));
        RSocket client = connect(bed, RSocketServer.create(counter), RSocketConnector.create());
        Await.completion(values(count, KIB).flatMap(client::fireAndForget));
        client.dispose();
        Await.until("all have arrived in order", () -> next.get() == count);
    }

    @ContractTest(ONCE)
    void aPlainStreamArrives(Testbed bed) {
        stream(bed, scaled(200_000, 2000));
    }

    @ContractTest(ONCE)
    @Tag("slow")
    void longRepliesToRequestsMadeAtOnceArrive(Testbed bed) {
        longReplies(bed, scaled(1000, 10));
    }

    @ContractTest(ONCE)
    @Tag("slow")
    void requestsThatAreFiredAndForgottenArrive(Testbed bed) {
        fireAndForget(bed, scaled(200_000, 2000));
    }

    @TestbedTest(ONCE)
    void fewerLongRepliesAndForgottenRequestsArrive(Testbed bed) {
        longReplies(bed, scaled(100, 10));
        fireAndForget(bed, scaled(20_000, 1000));
    }

    @Test
    @Tag("slow")
    void aStreamAndRepliesOfManyTimesTheHeapArriveAndTheDefaultBoundFollowsTheHeap() {
        ChildJvm child = ChildJvm.start(List.of(), List.of(ChildJvm.ADD_OPENS, "-Xmx64m"), SmallHeap.class);
        try {
            assertThat(Long.parseLong(child.awaitLine("bound "))).isBetween(28L * MIB, 32L * MIB);
            child.awaitSuccess();
        } finally {
            child.dispose();
        }
    }

    static final class SmallHeap {
        public static void main(String[] arguments) {
            System.out.println("bound " + Settings.DEFAULT.budget().limitBytes());
            try (Testbed bed = new Testbed(Variant.RC)) {
                stream(bed, scaled(200_000, 2000));
                longReplies(bed, scaled(1000, 10));
                fireAndForget(bed, scaled(20_000, 2000));
            }
        }
    }

    @ContractTest(ONCE)
    void twoRequestersThatFloodEachOtherBothFinish(Testbed bed) {
        int count = scaled(1000, 100);
        RSocket responder = new RSocket() {
            @Override
            public Mono<Payload> requestResponse(Payload request) {
                return Mono.just(numbered(0, 100 * KIB));
            }

            @Override
            public Flux<Payload> requestStream(Payload request) {
                return values(10 * count, KIB);
            }
        };
        CompletableFuture<RSocket> server = new CompletableFuture<>();
        RSocket client = connectWithSmallQueues(
                bed,
                RSocketServer.create((setup, requester) -> {
                    server.complete(requester);
                    return Mono.just(responder);
                }),
                RSocketConnector.create().acceptor(SocketAcceptor.with(responder)));
        Function<RSocket, Flux<Number>> flood = requester ->
                Flux.merge(inOrder(requester.requestStream(Rig.payload(1))), requestAtOnce(requester, count, KIB));

        List<Integer> counts = Flux.just(client, Await.result(server))
                .flatMap(flood)
                .map(Number::intValue)
                .collectList()
                .block(LIMIT);

        assertThat(counts).containsExactlyInAnyOrder(count, count, 10 * count, 10 * count);
    }

    private static RSocketServer channel(Function<Flux<Payload>, Flux<Payload>> handler) {
        return RSocketServer.create(SocketAcceptor.forRequestChannel(requests -> handler.apply(Flux.from(requests))));
    }

    @ContractTest(ONCE)
    void aChannelIsEchoed(Testbed bed) {
        int count = scaled(20_000, 3000);
        RSocket client = connectWithSmallQueues(bed, channel(requests -> requests), RSocketConnector.create());

        assertThat(inOrder(client.requestChannel(values(count, KIB))).block(LIMIT))
                .isEqualTo(count);
    }

    @TestbedTest(ONCE)
    void aChannelIsPacedThoughItsSubscribersThreadIsStillInThePublisherWhenDemandComes(Testbed bed) {
        int count = scaled(20_000, 3000);
        RSocket client = connectWithSmallQueues(bed, channel(requests -> requests), RSocketConnector.create());
        List<Long> requests = new CopyOnWriteArrayList<>();
        Flux<Payload> values = Flux.<Payload, Integer>generate(() -> 0, (number, sink) -> {
                    sink.next(numbered(number, KIB));
                    if (number == 0) {
                        Await.until("the peer's demand has come", () -> requests.size() > 1);
                        Await.pause(Await.QUIET);
                    } else if (number == count - 1) {
                        sink.complete();
                    }
                    return number + 1;
                })
                .doOnRequest(requests::add);

        assertThat(inOrder(client.requestChannel(values)).block(LIMIT)).isEqualTo(count);
        assertThat(requests).allMatch(demand -> demand <= 16);
    }

    @TestbedTest(ONCE)
    void aChannelFloodsInBothDirectionsInFragments(Testbed bed) {
        int count = scaled(2000, 400);
        CompletableFuture<Integer> received = new CompletableFuture<>();
        RSocketServer server = channel(requests -> {
            inOrder(requests).subscribe(received::complete, received::completeExceptionally);
            return values(count, 10 * KIB);
        });
        RSocket client = connectWithSmallQueues(
                bed, server.fragment(3000), RSocketConnector.create().fragment(3000));

        assertThat(inOrder(client.requestChannel(values(count, 10 * KIB))).block(LIMIT))
                .isEqualTo(count);
        assertThat(Await.result(received)).isEqualTo(count);
    }

    @TestbedTest(ONCE)
    void aStreamWhoseRequestAndValuesAreFragmentedIsPaced(Testbed bed) {
        int count = scaled(2000, 400);
        RSocket client = connectWithSmallQueues(
                bed,
                RSocketServer.create(SocketAcceptor.forRequestStream(request -> values(count, 10 * KIB)))
                        .fragment(KIB),
                RSocketConnector.create().fragment(KIB));

        assertThat(inOrder(client.requestStream(Rig.payload(10 * KIB))).block(LIMIT))
                .isEqualTo(count);
    }

    @TestbedTest(ONCE)
    void requestsThatWaitForLeasesAreAllAnswered(Testbed bed) {
        int count = scaled(1000, 100);
        RSocket client = connectWithSmallQueues(
                bed,
                RSocketServer.create(replying(100 * KIB))
                        .lease(leases -> leases.sender(() -> Flux.just(Lease.create(Duration.ofHours(1), count)))),
                RSocketConnector.create().lease(leases -> leases.maxPendingRequests(count)));

        assertThat(requestAtOnce(client, count, 4).block(LIMIT)).isEqualTo(count);
    }

    @TestbedTest(ONCE)
    void keepAlivesRequestsAndACancelGetThroughBesideAStreamThatKeepsTheConnectionFull(Testbed bed) {
        CompletableFuture<Void> cancelled = new CompletableFuture<>();
        RSocket responder = new RSocket() {
            @Override
            public Mono<Payload> requestResponse(Payload request) {
                return Mono.just(request);
            }

            @Override
            public Flux<Payload> requestStream(Payload request) {
                return values(20_000_000, KIB).doOnCancel(() -> cancelled.complete(null));
            }
        };
        Duration lifetime = Duration.ofSeconds(scaled(1, 5));
        RSocket client = connectWithSmallQueues(
                bed,
                RSocketServer.create(SocketAcceptor.with(responder)),
                RSocketConnector.create().keepAlive(Duration.ofMillis(50), lifetime));
        Mono<Long> others = Mono.delay(lifetime.multipliedBy(2)).then(requestAtOnce(client, 100, KIB));

        Await.completion(
                client.requestStream(Rig.payload(1)).takeUntilOther(others).then());

        Await.result(cancelled);
        assertThat(client.isDisposed()).isFalse();
    }

    @TestbedTest(ONCE)
    void aFloodInBothDirectionsResumesWithoutAGapOrARepeat(Testbed bed) {
        int count = scaled(10_000, 1000);
        List<DuplexConnection> connections = new CopyOnWriteArrayList<>();
        RSocketConnector connector = RSocketConnector.create()
                .keepAlive(Duration.ofMillis(10), LIMIT)
                .resume(resume().retry(Retry.fixedDelay(100, Duration.ofMillis(10))))
                .interceptors(registry -> registry.forConnection((type, connection) -> {
                    if (type == DuplexConnectionInterceptor.Type.SOURCE) {
                        connections.add(connection);
                    }
                    return connection;
                }));
        RSocket client = connect(bed, channel(requests -> requests).resume(resume()), connector);

        Flux<Payload> echoes = client.requestChannel(values(count, KIB)).doOnNext(echo -> {
            if (echo.data().getInt(0) == count / 10) {
                connections.get(0).dispose();
            }
        });

        assertThat(inOrder(echoes).block(LIMIT)).isEqualTo(count);
        assertThat(connections).hasSizeGreaterThan(1);
    }

    private static Resume resume() {
        return new Resume().storeFactory(token -> new InMemoryResumableFramesStore("test", token, 64 * MIB));
    }
}
