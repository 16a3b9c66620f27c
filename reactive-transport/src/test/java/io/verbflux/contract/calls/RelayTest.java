package io.verbflux.contract.calls;

import static io.verbflux.contract.calls.Calls.NUMBERS;
import static io.verbflux.contract.calls.Calls.assertCallFails;
import static io.verbflux.contract.calls.Calls.connect;
import static io.verbflux.contract.calls.Calls.pool;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaCaller;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.core.Codecs;
import io.verbflux.core.RdmaRuntime;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.LongStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;
import reactor.test.subscriber.TestSubscriber;

/** A hot publisher, whose values a handler or a {@code send} at the other end passes on. */
@ExpectedWarnings({"a call of", "has been blocked"})
class RelayTest {
    /** More than a relay requests at once, and less than may wait for it. */
    private static final int BURST = 500;

    /** It has no buffer, so a value that finds no demand fails the test. */
    private final Sinks.Many<Long> hot = Sinks.many().multicast().directBestEffort();

    private final AtomicLong requested = new AtomicLong();
    private final Flux<Long> values = hot.asFlux().doOnRequest(requested::addAndGet);

    /** Keeps a relay's loop, as a pause of its JVM would. */
    private final CompletableFuture<Void> resumed = new CompletableFuture<>();

    private Flux<Long> pausing(Flux<Long> in) {
        return in.doOnNext(value -> resumed.join());
    }

    /** Emits until a value finds no demand, and returns how many did. */
    private int emit(int most) {
        Await.until("it has demand", () -> hot.tryEmitNext(0L).isSuccess());
        int emitted = 1;
        while (emitted < most && hot.tryEmitNext((long) emitted).isSuccess()) {
            emitted++;
        }
        return emitted;
    }

    private void assertBurstArrives(Flux<Long> received) {
        CompletableFuture<Long> count = Messages.inOrder(received).count().toFuture();
        try {
            assertThat(emit(BURST)).isEqualTo(BURST);
            hot.tryEmitComplete().orThrow();
        } finally {
            resumed.complete(null);
        }
        assertThat(Await.result(count)).isEqualTo(BURST);
    }

    /** A server in a runtime of its own, which passes each call on. */
    private static BoundServer gateway(Testbed bed, BoundServer behind, Function<Flux<Long>, Flux<Long>> operators) {
        RdmaRuntime runtime = bed.runtime(builder -> builder);
        RdmaCaller next = bed.connect(bed.client(behind).runOn(runtime));
        return bed.bind(bed.server()
                .runOn(runtime)
                .onStream(NUMBERS, request -> next.stream(NUMBERS, request).transform(operators)));
    }

    private BoundServer origin(Testbed bed) {
        return bed.bind(bed.server().onStream(NUMBERS, request -> values));
    }

    @ContractTest(Coverage.DEVICES)
    void aBurstPassesAnEchoThatPauses(Testbed bed) {
        assertBurstArrives(
                connect(bed, bed.server().onChannel(NUMBERS, this::pausing)).channel(NUMBERS, values));
    }

    /** Its relay requests one value at a time. */
    @ContractTest(Coverage.ONCE)
    void aBurstPassesAnEchoWithASmallBudget(Testbed bed) {
        RdmaServer server = bed.server().runOn(bed.runtime(builder -> builder.maxBufferedBytes(32 << 20)));

        assertBurstArrives(
                pool(bed, bed.bind(server.onChannel(NUMBERS, this::pausing))).channel(NUMBERS, values));
    }

    @ContractTest(Coverage.ONCE)
    void aBurstBehindAHeaderPassesAnEcho(Testbed bed) {
        assertBurstArrives(connect(bed, bed.server().onChannel(NUMBERS, this::pausing))
                .channel(NUMBERS, values.startWith(-1L))
                .skip(1));
    }

    @ContractTest(Coverage.ONCE)
    void aLazyPublisherIsAskedAheadOnlyForItsSecondValue(Testbed bed) {
        RdmaConnection client = connect(bed, bed.server().onChannel(NUMBERS, this::pausing));
        Flux<Long> echoed = client.channel(NUMBERS, Messages.numbers(BURST).doOnRequest(requested::addAndGet));
        CompletableFuture<Long> count = Messages.inOrder(echoed).count().toFuture();

        Await.until("it is asked ahead", () -> requested.get() > 1);
        long ahead = Await.settled(requested::get);
        resumed.complete(null);

        assertThat(ahead).isEqualTo(2);
        assertThat(Await.result(count)).isEqualTo(BURST);
    }

    @ContractTest(Coverage.ONCE)
    void aBurstPassesAnOperatorThatMultipliesRequests(Testbed bed) {
        RdmaServer server =
                bed.server().onChannel(NUMBERS, in -> pausing(in).buffer(10).map(ten -> ten.get(0) / 10));
        CompletableFuture<Long> count = Messages.inOrder(connect(bed, server).channel(NUMBERS, values))
                .count()
                .toFuture();

        int emitted = emit(BURST);
        hot.tryEmitComplete().orThrow();
        resumed.complete(null);

        assertThat(emitted).isEqualTo(BURST);
        assertThat(Await.result(count)).isEqualTo(BURST / 10);
    }

    @ContractTest(Coverage.ONCE)
    void aBurstPassesAHandlerThatTakesOneValueAtATime(Testbed bed) {
        RdmaServer server = bed.server().onChannel(NUMBERS, in -> pausing(in).concatMap(Mono::just));

        assertBurstArrives(connect(bed, server).channel(NUMBERS, values));
    }

    @ContractTest(Coverage.ONCE)
    void aBurstPassesTwoGateways(Testbed bed) {
        BoundServer first = gateway(bed, origin(bed), in -> in);

        assertBurstArrives(bed.connect(gateway(bed, first, this::pausing)).stream(NUMBERS, 0L));
    }

    @ContractTest(Coverage.ONCE)
    void aBurstPassesASend(Testbed bed) {
        RdmaConnection toOrigin = bed.connect(origin(bed));
        Testbed.Pair pair = bed.pair();
        pair.client()
                .send(pausing(toOrigin.stream(NUMBERS, 0L)), int64())
                .then(pair.client().disposeGracefully(Await.LIMIT))
                .subscribe();

        assertBurstArrives(pair.server().receive(int64()));
    }

    @ContractTest(Coverage.ONCE)
    void thePublisherIsAskedForNoMoreThanTheLastSubscriberWants(Testbed bed) {
        RdmaConnection client = bed.connect(gateway(bed, origin(bed), this::pausing));
        CompletableFuture<Long> count =
                client.stream(NUMBERS, 0L).take(40).count().toFuture();

        int emitted = emit(BURST);
        resumed.complete(null);

        assertThat(emitted).isEqualTo(40);
        assertThat(Await.result(count)).isEqualTo(40);
        assertThat(requested).hasValue(40);
    }

    @ContractTest(Coverage.ONCE)
    void anOperatorThatPrefetchesIsObeyed(Testbed bed) {
        RdmaConnection client =
                bed.connect(gateway(bed, origin(bed), in -> pausing(in).limitRate(5)));
        bed.own(client.stream(NUMBERS, 0L).subscribe());

        int emitted = emit(BURST);
        resumed.complete(null);

        assertThat(emitted).isEqualTo(5);
    }

    /** It refills inside the relay's requests, and by as many as the relay asks for. */
    @ContractTest(Coverage.ONCE)
    void anOperatorThatPrefetchesIsNeverTakenForTheRelay(Testbed bed) {
        AtomicLong granted = new AtomicLong();
        AtomicLong arrived = new AtomicLong();
        Function<Flux<Long>, Flux<Long>> limited = in -> in.doOnRequest(granted::addAndGet)
                .doOnNext(value -> {
                    if (arrived.incrementAndGet() > 60) {
                        resumed.join();
                    }
                })
                .limitRate(64, 16);
        RdmaServer server = bed.server()
                .maxMessageBytes(1000)
                .onChannel(NUMBERS, in -> Flux.just(in).hide().concatMap(limited));
        TestSubscriber<Long> replies =
                TestSubscriber.builder().initialRequest(1).build();
        connect(bed, server).channel(NUMBERS, values).subscribe(replies);
        assertThat(emit(60)).isEqualTo(60);
        Await.until("they wait in the operator", () -> arrived.get() == 60);
        replies.request(Long.MAX_VALUE);
        Await.until("they are echoed", () -> replies.getReceivedOnNext().size() == 60);

        long emitted = 60L + emit(BURST);
        long allowed = granted.get();
        resumed.complete(null);

        assertThat(emitted).isLessThanOrEqualTo(allowed);
        replies.cancel();
    }

    @ContractTest(Coverage.ONCE)
    void theValuesThatWaitGoBeforeThePublishersError(Testbed bed) {
        RuntimeException own = new IllegalStateException("its own");
        List<Long> replies = new CopyOnWriteArrayList<>();
        CompletableFuture<Void> call = connect(bed, bed.server().onChannel(NUMBERS, this::pausing))
                .channel(NUMBERS, values)
                .doOnNext(replies::add)
                .then()
                .toFuture();

        emit(BURST);
        hot.tryEmitError(own).orThrow();
        resumed.complete(null);

        assertThat(Await.failure(call)).isSameAs(own);
        assertThat(replies).isEqualTo(LongStream.range(0, BURST).boxed().toList());
    }

    @ContractTest(Coverage.ONCE)
    void aValueThatIsTooLongFailsTheCall(Testbed bed) {
        Route<byte[], byte[]> echo = Route.of("echo", Codecs.bytes(), Codecs.bytes());
        RdmaConnection client = connect(bed, bed.server().maxMessageBytes(1000).onChannel(echo, in -> in));

        // The first is too long only with its record's header.
        for (int length : new int[] {1000, 2000}) {
            Flux<byte[]> messages =
                    Flux.range(0, 100).map(i -> new byte[i == 50 ? length : 1]).subscribeOn(Schedulers.parallel());
            assertCallFails(client.channel(echo, messages), Reason.FAILED, "maxMessageBytes");
        }
    }

    @ContractTest(Coverage.DEVICES)
    void aFloodOfAllLengthsKeepsItsOrder(Testbed bed) {
        Route<byte[], byte[]> echo = Route.of("echo", Codecs.bytes(), Codecs.bytes());
        RdmaConnection client = connect(bed, bed.server().onChannel(echo, in -> in));
        int count = Testbed.scaled(5000, 600);
        Function<Integer, byte[]> message = i -> Messages.payload(i, i % 200 == 199 ? 100_000 : i % 7 * 150);

        List<byte[]> echoed = Await.values(
                client.channel(echo, Flux.range(0, count).map(message).subscribeOn(Schedulers.parallel())));

        assertThat(echoed).hasSize(count);
        for (int i = 0; i < count; i++) {
            assertThat(echoed.get(i)).isEqualTo(message.apply(i));
        }
    }
}
