package io.verbflux.contract.ending;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.endless;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.runtime.Engine;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** What a graceful end does with the sends and handlers that are still running. */
@ExpectedWarnings("is not done after the grace")
class GraceTest {
    /** A test that passes with this grace has not needed it to run out. */
    private static final Duration ENDLESS = Duration.ofHours(1);

    private static final Duration SHORT = Duration.ofMillis(50);

    @ContractTest(Coverage.DEVICES)
    void aSendThatWasJustStartedArrivesWhole(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        for (int round = 0; round < scaled(20, 4); round++) {
            RdmaConnection client = bed.connect(acceptor.bound());
            CompletableFuture<Void> sent = client.send(numbers(3), int64()).toFuture();

            Await.completion(round % 2 == 0 ? client.disposeGracefully() : client.completeSending());

            assertNumbers(acceptor.next().receive(int64()), 3);
            Await.result(sent);
        }
    }

    @ContractTest
    void sendsThatFollowOneAnotherArriveWhole(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Void> sent = numbers(50)
                .concatMap(number -> pair.client().send(Mono.just(number), int64()))
                .then()
                .toFuture();

        CompletableFuture<Void> ended = pair.client().disposeGracefully(ENDLESS).toFuture();

        assertNumbers(pair.server().receive(int64()), 50);
        Await.result(sent);
        Await.result(ended);
    }

    @ContractTest
    void aHandlerThatAnswersGetsEveryMessageOfAClientThatReadsNoAnswer(Testbed bed) {
        AtomicLong stored = new AtomicLong();
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> peer.send(
                        peer.receive(int64())
                                .publishOn(Schedulers.boundedElastic())
                                .delayElements(Duration.ofMillis(1))
                                .doOnNext(number -> stored.incrementAndGet()),
                        int64())));
        RdmaConnection client = bed.connect(server);
        client.send(numbers(100), int64()).subscribe();

        Await.completion(client.disposeGracefully(ENDLESS));

        assertThat(stored).hasValue(100);
    }

    @ContractTest(Coverage.DEVICES)
    void aServersStreamFinishesWithinTheGrace(Testbed bed) {
        Sinks.Empty<Void> resume = Sinks.empty();
        Flux<Long> stream =
                numbers(1000).concatMap(n -> n == 64 ? resume.asMono().thenReturn(n) : Mono.just(n));
        BoundServer server = bed.bind(bed.server().handle(peer -> peer.send(stream, int64())));
        AtomicLong count = new AtomicLong();
        CompletableFuture<Void> received = Messages.inOrder(bed.connect(server).receive(int64()))
                .doOnNext(number -> count.incrementAndGet())
                .then()
                .toFuture();
        Await.until("the stream pauses", () -> count.get() == 64);

        CompletableFuture<Void> ended = server.disposeGracefully(ENDLESS).toFuture();
        Await.stays("both wait", () -> !ended.isDone() && !received.isDone());
        resume.tryEmitEmpty();

        Await.result(received);
        Await.result(ended);
        assertThat(count).hasValue(1000);
    }

    @ContractTest(Coverage.DEVICES)
    void aSendThatIsCutFailsAndSoDoesThePeersReceive(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Void> sent = pair.server()
                .send(numbers(64).concatWith(Mono.never()), int64())
                .toFuture();
        Await.completion(pair.client().receive(int64()).take(64).then());
        CompletableFuture<Void> received = pair.client().receive(int64()).then().toFuture();

        Await.completion(pair.bound().disposeGracefully(SHORT));

        assertThat(Await.failure(sent))
                .isInstanceOf(ConnectionLostException.class)
                .hasMessageContaining("grace of 50 ms");
        assertThat(Await.failure(received))
                .isInstanceOf(ConnectionLostException.class)
                .hasMessageContaining("did not finish sending");
    }

    @ContractTest
    void theGraceBoundsThePeersSendsToo(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Void> sent =
                pair.client().send(Flux.<Long>never(), int64()).toFuture();
        CompletableFuture<Void> received = pair.server().receive(int64()).then().toFuture();

        Await.completion(pair.bound().disposeGracefully(SHORT));

        assertThat(Await.failure(sent)).isInstanceOf(ConnectionLostException.class);
        assertThat(Await.failure(received)).isInstanceOf(ConnectionLostException.class);
    }

    @ContractTest(Coverage.ONCE)
    void aQuietPublisherHasTheWholeGraceThoughThatIsLongerThanThePeerTimeout(Testbed bed) {
        Duration timeout = Duration.ofMillis(scaled(500, 2500));
        Testbed.Pair pair = bed.pair(server -> server, client -> client.peerTimeout(timeout));
        pair.client()
                .send(numbers(1).delaySubscription(timeout.multipliedBy(3).dividedBy(2)), int64())
                .subscribe();

        Await.completion(pair.client().disposeGracefully(ENDLESS));

        assertNumbers(pair.server().receive(int64()), 1);
    }

    @ContractTest
    void aShorterGraceReplacesALongerOne(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Void> sent =
                pair.client().send(Flux.<Long>never(), int64()).toFuture();
        CompletableFuture<Void> ended = pair.client().disposeGracefully(ENDLESS).toFuture();

        Await.completion(pair.client().disposeGracefully(Duration.ZERO));

        Await.result(ended);
        assertThat(Await.failure(sent)).isInstanceOf(ConnectionLostException.class);
        assertThatThrownBy(() -> pair.client().disposeGracefully(Duration.ofSeconds(-1)))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("zero or more");
    }

    @ContractTest
    void aPublisherThatFailsDuringTheEndFailsThePeersReceive(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        List<Function<RdmaConnection, Mono<Void>>> ends =
                List.of(RdmaConnection::completeSending, client -> client.disposeGracefully(ENDLESS));
        for (Function<RdmaConnection, Mono<Void>> end : ends) {
            RdmaConnection client = bed.connect(acceptor.bound());
            Sinks.Empty<Long> rest = Sinks.empty();
            CompletableFuture<Void> sent =
                    client.send(numbers(3).concatWith(rest.asMono()), int64()).toFuture();
            CompletableFuture<Void> ended = end.apply(client).toFuture();

            rest.tryEmitError(new IllegalStateException("the publisher fails on purpose"));

            assertThat(assertNumbersThenLoss(acceptor.next().receive(int64()))).isEqualTo(3);
            assertThat(Await.failure(sent)).isInstanceOf(IllegalStateException.class);
            Await.result(ended);
        }
    }

    @ContractTest
    void aSendThatFailedOrTimedOutBeforeTheEndFailsThePeersReceive(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        List<Function<RdmaConnection, Mono<Void>>> uploads = List.of(
                client -> client.send(numbers(3).concatWith(Mono.error(new IllegalStateException())), int64()),
                client -> client.send(numbers(3).concatWith(Mono.never()), int64())
                        .timeout(SHORT));
        for (Function<RdmaConnection, Mono<Void>> upload : uploads) {
            assertFails(
                    Mono.usingWhen(bed.client(acceptor.bound()).connect(), upload, RdmaConnection::disposeGracefully),
                    Exception.class);

            assertNumbersThenLoss(acceptor.next().receive(int64()));
        }
    }

    @ContractTest
    void aSenderThatGoesOnAfterAFailedSendCanFinish(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        Await.completion(pair.client()
                .send(Mono.<Long>error(new IllegalStateException()), int64())
                .onErrorResume(failure -> pair.client().send(numbers(3), int64()))
                .then(pair.client().disposeGracefully()));

        assertNumbers(pair.server().receive(int64()), 3);
    }

    @ContractTest
    void aHandlerWithAHeartbeatStoresAllThatAClientWithoutASubscriberHasSent(Testbed bed) {
        AtomicLong stored = new AtomicLong();
        Sinks.Empty<Void> allStored = Sinks.empty();
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> Mono.when(
                        peer.send(numbers(100).concatWith(allStored.asMono().cast(Long.class)), int64()),
                        peer.receive(int64())
                                .publishOn(Schedulers.parallel())
                                .delayElements(Duration.ofMillis(1))
                                .doOnNext(number -> stored.incrementAndGet())
                                .doOnComplete(allStored::tryEmitEmpty))));
        RdmaConnection client = bed.connect(server);

        Await.completion(client.send(numbers(50), int64()).then(client.disposeGracefully(ENDLESS)));

        assertThat(stored).hasValue(50);
    }

    @ContractTest
    void aHandlerThatSendsUntilTheEndIsAtWork(Testbed bed) {
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> numbers(50)
                        .delayElements(Duration.ofMillis(1))
                        .concatMap(number -> peer.send(Mono.just(number), int64()))
                        .takeUntilOther(peer.onDispose())));
        RdmaConnection client = bed.connect(server);
        Await.completion(client.receive(int64()).next().then());

        CompletableFuture<Void> ended = server.disposeGracefully(ENDLESS).toFuture();

        assertThat(client.receive(int64()).count().block(LIMIT)).isEqualTo(49);
        Await.result(ended);
    }

    @ContractTest
    void anInboxsSubscriberCanAnswerAllThatItGets(Testbed bed) {
        for (boolean serverEnds : List.of(true, false)) {
            BoundServer server = bed.bind(bed.server().inbox("in"));
            RdmaConnection client = bed.connect(server);
            Await.completion(client.sendTo("in", numbers(30), int64()));
            CompletableFuture<Long> answers = client.receive(int64()).count().toFuture();
            bed.own(server.receive("in", int64())
                    .concatMap(request -> Mono.delay(Duration.ofMillis(2))
                            .then(request.connection().send(Mono.just(request.value()), int64())))
                    .subscribe());

            Await.completion(serverEnds ? server.disposeGracefully(ENDLESS) : client.disposeGracefully(ENDLESS));

            assertThat(Await.result(answers)).isEqualTo(30);
        }
    }

    @ContractTest
    void aClientThatLeavesDoesNotFailItsServersEnd(Testbed bed) {
        for (int round = 0; round < scaled(10, 2); round++) {
            BoundServer server = bed.bind(bed.echoServer());

            bed.connect(server).dispose();

            Await.completion(server.disposeGracefully());
        }
    }

    @ContractTest
    void anIdleEchoEndsCleanlyFromEitherEndWithoutUsingTheGrace(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer());
        RdmaConnection first = bed.connect(server);
        CompletableFuture<Void> firstInput = first.receive(bytes()).then().toFuture();
        RdmaConnection second = bed.connect(server);

        Await.completion(first.disposeGracefully(ENDLESS));
        Await.completion(server.disposeGracefully(ENDLESS));

        Await.result(firstInput);
        assertNumbers(second.receive(int64()), 0);
    }

    @ContractTest
    void aClientThatHasReadEnoughOfAFeedEndsWithoutUsingTheGrace(Testbed bed) {
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> peer.send(peer.receive(int64()).next().thenMany(endless()), int64())));

        assertNumbers(
                Flux.usingWhen(
                        bed.client(server).connect(),
                        client -> client.send(Mono.just(0L), int64())
                                .thenMany(client.receive(int64()).take(5)),
                        client -> client.disposeGracefully(ENDLESS)),
                5);
    }

    @ContractTest
    void aHandlerThatIsWorkingOnAnAnswerHasTheGrace(Testbed bed) {
        Sinks.One<Long> lookUp = Sinks.one();
        BoundServer server = bed.bind(bed.server()
                .handle(peer -> lookUp.asMono().flatMap(answer -> peer.send(Mono.just(answer), int64()))));
        RdmaConnection client = bed.connect(server);

        CompletableFuture<Void> ended = server.disposeGracefully(ENDLESS).toFuture();
        Await.stays("the end waits", () -> !ended.isDone());
        lookUp.tryEmitValue(0L);

        assertNumbers(client.receive(int64()), 1);
        Await.result(ended);
    }

    @ContractTest
    void aHandlerThatOutlastsTheGraceFailsItsClientsReceive(Testbed bed) {
        BoundServer server =
                bed.bind(bed.server().handle(peer -> Sinks.<Void>empty().asMono()));
        RdmaConnection client = bed.connect(server);

        Await.completion(server.disposeGracefully(SHORT));

        assertFails(client.receive(int64()), ConnectionLostException.class, "did not finish sending");
    }

    @ContractTest
    void aHandlerThatWaitsForTheEndDoesNotHoldItUp(Testbed bed) {
        CompletableFuture<BoundServer> bound = new CompletableFuture<>();
        bound.complete(bed.bind(bed.server()
                .handle(peer -> peer.receive(int64())
                        .next()
                        .flatMap(order ->
                                order == 0 ? peer.onDispose() : bound.join().disposeGracefully(ENDLESS)))));
        List<RdmaConnection> clients = bed.connect(bound.join(), 2);

        Await.completion(clients.get(0).send(Mono.just(0L), int64()));
        // On the loop, so that the end which this message causes cannot come between it and its publisher's completion.
        Scheduler loop =
                Schedulers.fromExecutor(Engine.of(bed.clientRuntime()).loops().get(0));
        Await.completion(clients.get(1).send(Mono.just(1L), int64()).subscribeOn(loop));

        Await.completion(bound.join().onDispose());
        clients.forEach(client -> assertNumbers(client.receive(int64()), 0));
    }
}
