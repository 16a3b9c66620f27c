package io.verbflux.contract.messaging;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.DatagramEndpoint;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Datagrams;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Needs;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Feature;
import io.verbflux.core.RdmaRuntime;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.LongStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.test.StepVerifier;
import reactor.test.publisher.TestPublisher;

class ThreadingTest {
    private static final long SENDER_STRIDE = 1L << 32;
    private static final int SLOW_COUNT = 20;

    @ContractTest(Coverage.ONCE)
    void aSynchronousPublisherDoesNotKeepTheThreadThatSubscribesToASend(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        List<Long> received = new CopyOnWriteArrayList<>();
        pair.server().receive(int64()).take(SLOW_COUNT).subscribe(received::add);

        assertOnlyTheFirstIsEmittedHere(values -> pair.client().send(values, int64()), received);
    }

    /** No later value comes to wake the loop, and the send does not end. */
    @ContractTest(Coverage.ONCE)
    void theLastValueOfEachBurstFromAThreadArrives(Testbed bed) throws InterruptedException {
        Testbed.Pair pair = bed.pair();
        Sinks.Many<Long> values = Sinks.many().unicast().onBackpressureBuffer();
        Semaphore arrived = new Semaphore(0);
        Messages.inOrder(pair.server().receive(padded(64))).subscribe(value -> arrived.release(), lost -> {});
        bed.own(pair.client().send(values.asFlux(), padded(64)).subscribe());

        long next = 0;
        for (int burst = 0; burst < scaled(2000, 50); burst++) {
            int count = 200 + burst % 97;
            for (int i = 0; i < count; i++) {
                values.tryEmitNext(next++).orThrow();
            }
            assertThat(arrived.tryAcquire(count, LIMIT.toSeconds(), TimeUnit.SECONDS))
                    .isTrue();
        }
    }

    @ContractTest(Coverage.ONCE)
    @Needs(Feature.DATAGRAMS)
    void aSynchronousPublisherDoesNotKeepTheThreadThatSendsDatagrams(Testbed bed) {
        DatagramEndpoint server = Datagrams.server(bed);
        DatagramEndpoint client = Datagrams.client(bed);

        assertOnlyTheFirstIsEmittedHere(
                values -> client.send(server.address(), values, int64()), Datagrams.collect(server, int64()));
    }

    /** The publisher lingers in its first request until the loop has sent the value, and has had time to want more. */
    private static void assertOnlyTheFirstIsEmittedHere(Function<Flux<Long>, Mono<Void>> send, List<?> received) {
        Thread subscriber = Thread.currentThread();
        List<Long> emittedHere = new CopyOnWriteArrayList<>();
        Flux<Long> values = Flux.generate(() -> 0L, (number, sink) -> {
            sink.next(number);
            if (Thread.currentThread() == subscriber) {
                emittedHere.add(number);
                Await.until("the first value arrives", () -> !received.isEmpty());
                Await.pause(Await.QUIET);
            }
            if (number == SLOW_COUNT - 1) {
                sink.complete();
            }
            return number + 1;
        });

        Await.result(send.apply(values).toFuture());

        Await.until("all values arrive", () -> received.size() == SLOW_COUNT);
        assertThat(emittedHere).containsExactly(0L);
    }

    @ContractTest
    void signalsArriveOnNonBlockingThreads(Testbed bed) {
        Map<String, Boolean> nonBlocking = new ConcurrentHashMap<>();
        Consumer<String> note =
                signal -> nonBlocking.merge(signal, Schedulers.isInNonBlockingThread(), Boolean::logicalAnd);
        BoundServer server = bed.own(bed.server()
                .admit(request -> {
                    note.accept("admit");
                    return Mono.just(true);
                })
                .handle(peer -> {
                    note.accept("handle");
                    return peer.send(peer.receive(int64()), int64());
                })
                .bind()
                .doOnNext(bound -> note.accept("bind"))
                .block(LIMIT));
        RdmaConnection connection = bed.own(bed.client(server)
                .connect()
                .doOnNext(made -> note.accept("connect"))
                .block(LIMIT));
        CompletableFuture<Void> ended = connection
                .onDispose()
                .doOnTerminate(() -> note.accept("onDispose"))
                .toFuture();
        CompletableFuture<Void> received = connection
                .receive(int64())
                .doOnNext(number -> note.accept("message"))
                .doOnComplete(() -> note.accept("end of stream"))
                .then()
                .toFuture();

        Await.completion(connection.send(numbers(3), int64()).doOnTerminate(() -> note.accept("send")));
        Await.completion(connection.completeSending().doOnTerminate(() -> note.accept("completeSending")));
        Await.result(received);
        Await.result(ended);
        Await.completion(server.disposeGracefully().doOnTerminate(() -> note.accept("server's end")));

        assertThat(nonBlocking).hasSize(10).doesNotContainValue(false);
    }

    @ContractTest
    void messagesArriveOnTheConnectionsLoopWhicheverThreadAsks(Testbed bed) {
        RdmaRuntime runtime = bed.runtime(options -> options.loops(3));
        Testbed.Pair pair = bed.pair(server -> server.runOn(runtime), client -> client);
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        Await.completion(pair.client().send(numbers(20), int64()));

        for (int message = 0; message < 20; message++) {
            Await.completion(pair.server()
                    .receive(int64())
                    .doOnNext(number -> threads.add(Thread.currentThread()))
                    .take(1)
                    .then());
        }

        assertThat(threads).singleElement().matches(Schedulers::isNonBlockingThread);
    }

    @ContractTest(Coverage.ONCE)
    void blockingOnALoopFailsInsteadOfDeadlocking(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(pair.client().send(numbers(1), int64()));

        assertFails(
                pair.server()
                        .receive(int64())
                        .map(number -> bed.client(pair.bound()).connectNow()),
                IllegalStateException.class);
        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest(Coverage.DEVICES)
    void concurrentSendsKeepTheirMessagesWholeAndInOrder(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Scheduler emitters = bed.own(Schedulers.newParallel("emitter", 4, true));
        int[] lengthsBytes = {8, 100, Messages.FRAME_BYTES, 15_000};
        int count = scaled(1000, 80);
        CompletableFuture<Void> sent = Flux.range(0, lengthsBytes.length)
                .flatMap(sender -> pair.client()
                        .send(
                                numbers(count)
                                        .map(number -> sender * SENDER_STRIDE + number)
                                        .subscribeOn(emitters),
                                padded(lengthsBytes[sender])))
                .then(pair.client().completeSending())
                .toFuture();

        assertEachSenderInOrder(
                pair.server().receive((in, offset, length) -> padded(length).decode(in, offset, length)),
                lengthsBytes.length,
                count);
        Await.result(sent);
    }

    @ContractTest
    void trySendKeepsTheOrderOfEachOfSeveralThreads(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        int count = scaled(20_000, 1000);
        CompletableFuture<?>[] senders = LongStream.range(0, 4)
                .mapToObj(sender -> Await.onThread(() -> LongStream.range(0, count)
                        .forEach(number -> Await.until(
                                "there is room",
                                () -> pair.client().trySend(sender * SENDER_STRIDE + number, int64())))))
                .toArray(CompletableFuture<?>[]::new);
        CompletableFuture<Void> sent = Mono.fromFuture(CompletableFuture.allOf(senders))
                .then(pair.client().completeSending())
                .toFuture();

        assertEachSenderInOrder(pair.server().receive(int64()), senders.length, count);
        Await.result(sent);
    }

    @ContractTest
    void oneThreadsOrderHoldsAcrossSeveralSendsAndTrySend(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        List<TestPublisher<Long>> sources = List.of(TestPublisher.create(), TestPublisher.create());
        sources.forEach(source -> bed.own(pair.client().send(source, int64()).subscribe(null, error -> {})));
        int count = scaled(600, 90);
        CompletableFuture<Long> received = Messages.inOrder(pair.server().receive(int64()))
                .take(count)
                .count()
                .toFuture();

        LongStream.range(0, count).forEach(number -> {
            if (number % 3 == 2) {
                Await.until("there is room", () -> pair.client().trySend(number, int64()));
            } else {
                TestPublisher<Long> source = sources.get((int) (number % 3));
                Await.untilAsserted(() -> source.assertMinRequested(1));
                source.next(number);
            }
        });

        assertThat(Await.result(received)).isEqualTo(count);
    }

    @ContractTest(Coverage.DEVICES)
    void aPublisherThatHopsThreadsKeepsItsOrder(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Scheduler emitters = bed.own(Schedulers.newParallel("emitter", 3, true));
        int runs = scaled(600, 60);
        // The runs that are not moved to an emitter start on whichever thread asks, the loop included.
        Flux<Long> hopping = numbers(runs).concatMap(run -> {
            Flux<Long> values = numbers(5).map(index -> run * 5 + index);
            return run % 3 == 0 ? values : values.subscribeOn(emitters);
        });
        CompletableFuture<Void> sent = pair.client()
                .send(hopping, int64())
                .then(pair.client().completeSending())
                .toFuture();

        assertNumbers(pair.server().receive(int64()), runs * 5L);
        Await.result(sent);
    }

    @ContractTest
    void aRelayBetweenConnectionsOfDifferentLoopsLosesNothing(Testbed bed) {
        Testbed.Pair first = bed.pair();
        Testbed.Pair second = bed.pair();
        int count = scaled(50_000, 3000);
        CompletableFuture<Void> relayed = Mono.when(
                        first.client()
                                .send(numbers(count), int64())
                                .then(first.client().completeSending()),
                        second.client()
                                .send(first.server().receive(int64()), int64())
                                .then(second.client().completeSending()))
                .toFuture();

        assertNumbers(second.server().receive(int64()).publishOn(Schedulers.parallel(), 16), count);
        Await.result(relayed);
    }

    @ContractTest
    void anEndlessPublisherStarvesNoOtherConnectionOfItsLoop(Testbed bed) {
        Testbed.Pair busy = bed.pair();
        Testbed.Pair quiet = bed.pair();
        bed.own(busy.server().receive(int64()).subscribe(null, error -> {}));
        Flood flood = Flood.of(busy.client(), int64());
        Await.until("the flood runs", () -> flood.emitted() > 1000);

        assertCarriesMessages(quiet.client(), quiet.server());
        assertCarriesMessages(quiet.server(), quiet.client());
        assertThat(flood.outcome()).isNotDone();
    }

    private static void assertEachSenderInOrder(Flux<Long> received, int senders, long countEach) {
        StepVerifier.create(received.groupBy(value -> value / SENDER_STRIDE)
                        .flatMap(sender -> Messages.inOrder(sender.map(value -> value % SENDER_STRIDE))
                                .count()))
                .expectNextSequence(Collections.nCopies(senders, countEach))
                .verifyComplete();
    }
}
