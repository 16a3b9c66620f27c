package io.verbflux.contract.calls;

import static io.verbflux.contract.calls.Calls.BYTES;
import static io.verbflux.contract.calls.Calls.HELD;
import static io.verbflux.contract.calls.Calls.NUMBERS;
import static io.verbflux.contract.calls.Calls.assertAnswers;
import static io.verbflux.contract.calls.Calls.assertCallFails;
import static io.verbflux.contract.calls.Calls.assertReason;
import static io.verbflux.contract.calls.Calls.connect;
import static io.verbflux.contract.calls.Calls.echo;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.core.Codec;
import io.verbflux.core.Codecs;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.internal.ReactiveConnection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

@ExpectedWarnings("a call of")
class CallLimitsTest {
    private static final Route<Long, byte[]> SIZED = Route.of("sized", int64(), bytes());

    @ContractTest
    void aCallerWaitsForRoomAndACancelledWaiterIsNeverSent(Testbed bed) {
        Gate gate = new Gate();
        RdmaConnection client =
                connect(bed, bed.server().maxCallsPerConnection(64).onRequest(HELD, gate));
        CompletableFuture<Long> replies = Messages.numbers(200)
                .flatMap(i -> client.request(HELD, i))
                .count()
                .toFuture();
        gate.awaitStarted(64);
        client.request(HELD, -1L).subscribe().dispose();
        Await.stays("the others wait", () -> gate.started.get() == 64);

        gate.open();

        assertThat(Await.result(replies)).isEqualTo(200);
        assertThat(gate.started).hasValue(200);
    }

    @ContractTest(Coverage.ONCE)
    void anOverloadedServerSaysSoAtOnceAndRecovers(Testbed bed) {
        Gate gate = new Gate();
        BoundServer server = bed.bind(echo(bed).maxCalls(2).onRequest(HELD, gate));
        RdmaConnection first = bed.connect(server);
        RdmaConnection second = bed.connect(server);
        Disposable cancelled = first.request(HELD, 1L).subscribe();
        CompletableFuture<Long> lost = first.request(HELD, 2L).toFuture();
        gate.awaitStarted(2);

        assertCallFails(second.request(NUMBERS, 3L), Reason.OVERLOADED, "maxCalls of 2");

        cancelled.dispose();
        Await.until("one is cancelled", () -> gate.cancelled.get() == 1);
        assertAnswers(second);
        first.dispose();
        assertReason(Await.failure(lost), Reason.OUTCOME_UNKNOWN);
        Await.until("the other is cancelled", () -> gate.cancelled.get() == 2);
        CompletableFuture<List<Long>> both = Flux.merge(second.request(HELD, 4L), second.request(HELD, 5L))
                .collectList()
                .toFuture();
        gate.awaitStarted(4);
        gate.open();
        assertThat(Await.result(both)).hasSize(2);
    }

    @TestbedTest(Coverage.ONCE)
    void requestsThatHandlersHoldAreLimitedInBytes(Testbed bed) {
        RdmaRuntime small = bed.runtime(options -> options.maxBufferedBytes(4 << 20));
        RdmaConnection client = connect(bed, bed.server().runOn(small).onRequest(BYTES, request -> Mono.never()));

        assertCallFails(
                Flux.range(0, 5).flatMap(i -> client.request(BYTES, new byte[1_000_000])),
                Reason.OVERLOADED,
                "maxBufferedBytes");
    }

    @TestbedTest(Coverage.ONCE)
    void aCallerThatReadsNothingCausesBoundedWorkAndLaterGetsAll(Testbed bed) {
        AtomicInteger handled = new AtomicInteger();
        AtomicLong streamed = new AtomicLong();
        Sinks.Empty<Void> clientIsBlocked = Sinks.empty();
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onStream(
                                NUMBERS,
                                id -> clientIsBlocked
                                        .asMono()
                                        .thenMany(Messages.numbers(500_000))
                                        .doOnNext(streamed::set))
                        .onRequest(
                                SIZED,
                                length -> Mono.fromSupplier(() -> {
                                    handled.incrementAndGet();
                                    return new byte[length.intValue()];
                                })));
        CompletableFuture<Long> stream = client.stream(NUMBERS, 0L).count().toFuture();
        CompletableFuture<Long> replies = new CompletableFuture<>();
        CompletableFuture<Void> unblocked = new CompletableFuture<>();
        ReactiveConnection loop = (ReactiveConnection) client;
        Await.values(client.request(SIZED, 0L));
        // The loop stops as it decodes the first reply, by when the requests have left in one frame.
        Codec<byte[]> blocking = Codecs.of(array -> array, array -> {
            unblocked.join();
            return array;
        });
        loop.execute(() -> Flux.range(0, 60)
                .flatMap(i -> client.request(Route.of("sized", int64(), blocking), 1_000_000L))
                .count()
                .subscribe(replies::complete, replies::completeExceptionally));
        try {
            Await.until("the requests have come", () -> handled.get() > 1);
            assertThat(Await.settled(handled::get)).isLessThan(12);
            clientIsBlocked.tryEmitEmpty().orThrow();
            assertThat(Await.settled(streamed::get)).isLessThan(100_000);
        } finally {
            unblocked.complete(null);
        }

        assertThat(Await.result(replies)).isEqualTo(60);
        assertThat(Await.result(stream)).isEqualTo(500_000);
    }

    @TestbedTest(Coverage.ONCE)
    void repliesThatAllComeLateCannotFillTheHeap(Testbed bed) {
        RdmaRuntime small = bed.runtime(options -> options.maxBufferedBytes(4 << 20));
        Gate gate = new Gate();
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .runOn(small)
                        .onRequest(SIZED, length -> gate.apply(length).map(same -> new byte[1_000_000])));
        CompletableFuture<List<Boolean>> answered = Flux.range(0, 40)
                .flatMap(i -> client.request(SIZED, 0L).hasElement().onErrorReturn(CallFailedException.class, false))
                .collectList()
                .toFuture();
        gate.awaitStarted(40);
        CompletableFuture<Void> unblocked = new CompletableFuture<>();
        ((ReactiveConnection) client).execute(unblocked::join);

        try {
            gate.open();
            assertThat(Engine.of(small).bufferedBytes()).isLessThan(16 << 20);
        } finally {
            unblocked.complete(null);
        }

        assertThat(Await.result(answered)).hasSize(40).contains(true, false);
    }

    @TestbedTest(Coverage.ONCE)
    void manyStreamsOfAHeaderAndItsLongChunksWaitForRoom(Testbed bed) {
        assertChunksWaitForRoom(bed, Mono.just(new byte[10]));
    }

    @TestbedTest(Coverage.ONCE)
    void longChunksAlsoWaitForRoomAfterAHeaderThatComesLate(Testbed bed) {
        assertChunksWaitForRoom(bed, Mono.delay(Duration.ofMillis(50)).map(tick -> new byte[10]));
    }

    private static void assertChunksWaitForRoom(Testbed bed, Mono<byte[]> header) {
        RdmaRuntime small = bed.runtime(options -> options.maxBufferedBytes(4 << 20));
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .runOn(small)
                        .onStream(
                                SIZED,
                                length -> header.concatWith(Flux.range(0, 2).map(i -> new byte[length.intValue()]))));
        assertThat(Await.values(client.stream(SIZED, 1_000_000L).count())).containsExactly(3L);

        Flux<byte[]> replies = Flux.range(0, 40)
                .flatMap(i -> client.stream(SIZED, 1_000_000L))
                .subscribeOn(Schedulers.fromExecutor(((ReactiveConnection) client)::execute));

        assertThat(Await.values(replies.count())).containsExactly(120L);
    }

    @TestbedTest(Coverage.ONCE)
    void onlyAConnectionThatCallsTakesBudgetForIt(Testbed bed) {
        Engine server = Engine.of(bed.serverRuntime());
        RdmaConnection client = connect(bed, echo(bed));
        long oneFloor = server.bufferedBytes();

        assertAnswers(client);

        assertThat(oneFloor).isEqualTo(2 * 4224);
        assertThat(server.bufferedBytes()).isGreaterThanOrEqualTo(3 * oneFloor);
        BufferBudget budget = server.loopAllocator().context().buffered();
        client.dispose();
        Await.until("all floors are given back", () -> budget.streams() == 0);
    }
}
