package io.verbflux.contract.calls;

import static io.verbflux.contract.calls.Calls.BYTES;
import static io.verbflux.contract.calls.Calls.NUMBERS;
import static io.verbflux.contract.calls.Calls.assertAnswers;
import static io.verbflux.contract.calls.Calls.assertCallFails;
import static io.verbflux.contract.calls.Calls.connect;
import static io.verbflux.contract.calls.Calls.echo;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.internal.ReactiveConnection;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;
import reactor.test.subscriber.TestSubscriber;

@ExpectedWarnings("a call of")
class StreamTest {
    @ContractTest(Coverage.DEVICES)
    void repliesOfAllLengthsKeepTheirOrderFromAnyThread(Testbed bed) {
        int[] lengths = {8, 5000, 65_000, 70_000, 100, 0, 70_000, 4096, 8, 8, 8};
        Route<Long, byte[]> route = Route.of("mixed", int64(), bytes());
        Flux<byte[]> replies = Flux.range(0, 40).map(i -> Messages.payload(i, lengths[i % lengths.length]));
        RdmaConnection client = connect(
                bed,
                bed.server().onStream(route, id -> id % 2 == 0 ? replies : replies.subscribeOn(Schedulers.parallel())));

        List<List<byte[]>> all = Await.values(
                Messages.numbers(4).flatMap(id -> client.stream(route, id).collectList()));

        List<byte[]> expected = Await.values(replies);
        assertThat(all).hasSize(4).allSatisfy(got -> assertThat(got).containsExactlyElementsOf(expected));
    }

    @ContractTest
    void demandAndCancellingReachThePublisher(Testbed bed) {
        AtomicLong requested = new AtomicLong();
        AtomicBoolean cancelled = new AtomicBoolean();
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onStream(
                                NUMBERS,
                                id -> Messages.endless()
                                        .doOnRequest(requested::addAndGet)
                                        .doOnCancel(() -> cancelled.set(true))));
        TestSubscriber<Long> subscriber =
                TestSubscriber.builder().initialRequest(5).build();

        client.stream(NUMBERS, 0L).subscribe(subscriber);
        assertThat(Await.settled(requested::get)).isEqualTo(5);
        subscriber.request(1000);
        Await.until("all have come", () -> subscriber.getReceivedOnNext().size() == 1005);
        assertThat(requested).hasValue(1005);
        subscriber.cancel();

        Await.until("the publisher is cancelled", cancelled::get);
    }

    @ContractTest(Coverage.ONCE)
    void aPublishersErrorComesAfterItsValues(Testbed bed) {
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onStream(
                                NUMBERS,
                                count -> Messages.numbers(count).concatWith(Mono.error(new IllegalStateException()))));
        AtomicLong received = new AtomicLong();

        assertCallFails(
                Messages.inOrder(client.stream(NUMBERS, 500L)).doOnNext(value -> received.incrementAndGet()),
                Reason.FAILED);

        assertThat(received).hasValue(500);
    }

    @ContractTest(Coverage.ONCE)
    void aHotPublisherFindsDemandForABurst(Testbed bed) {
        Sinks.Many<Long> hot = Sinks.many().multicast().directAllOrNothing();
        AtomicInteger asked = new AtomicInteger();
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onStream(NUMBERS, id -> hot.asFlux().doOnRequest(count -> asked.incrementAndGet()))
                        .onRequest(NUMBERS, Mono::just));
        CompletableFuture<List<Long>> counts = Flux.range(0, 4)
                .flatMap(i -> Messages.inOrder(client.stream(NUMBERS, 0L)).count())
                .collectList()
                .toFuture();
        Await.until("all have demand", () -> asked.get() == 4);
        assertAnswers(client);

        for (long i = 0; i < 2000; i++) {
            hot.tryEmitNext(i).orThrow();
        }
        hot.tryEmitComplete().orThrow();

        assertThat(Await.result(counts)).containsExactly(2000L, 2000L, 2000L, 2000L);
    }

    @ContractTest(Coverage.ONCE)
    void aHotPublisherFindsDemandWhileAnotherCallFillsTheConnection(Testbed bed) {
        Sinks.Many<Long> hot = Sinks.many().multicast().directAllOrNothing();
        Sinks.Empty<Void> clientIsBlocked = Sinks.empty();
        AtomicInteger asked = new AtomicInteger();
        AtomicLong flooded = new AtomicLong();
        Flux<byte[]> flood = clientIsBlocked
                .asMono()
                .thenMany(Messages.endless().doOnNext(flooded::set).subscribeOn(Schedulers.boundedElastic()))
                .map(number -> new byte[3000]);
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onStream(NUMBERS, id -> hot.asFlux().doOnRequest(count -> asked.incrementAndGet()))
                        .onStream(BYTES, request -> flood.doOnRequest(count -> asked.incrementAndGet())));
        CompletableFuture<Long> ticks =
                Messages.inOrder(client.stream(NUMBERS, 0L)).take(100).count().toFuture();
        bed.own(client.stream(BYTES, new byte[0]).subscribe(null, error -> {}));
        Await.until("both have demand", () -> asked.get() == 2);
        CompletableFuture<Void> unblocked = new CompletableFuture<>();
        ((ReactiveConnection) client).execute(unblocked::join);

        try {
            clientIsBlocked.tryEmitEmpty().orThrow();
            Await.settled(flooded::get);
            for (long i = 0; i < 100; i++) {
                hot.tryEmitNext(i).orThrow();
            }
        } finally {
            unblocked.complete(null);
        }

        assertThat(Await.result(ticks)).isEqualTo(100);
    }

    @ContractTest(Coverage.ONCE)
    void aReplyMayBeAReusedObject(Testbed bed) {
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onStream(
                                BYTES,
                                request -> Flux.range(0, 100).map(i -> {
                                    Arrays.fill(request, i.byteValue());
                                    return request;
                                })));

        Messages.assertNumbers(client.stream(BYTES, new byte[20_000]).map(reply -> (long) reply[19_999]), 100);
    }

    @ContractTest
    void stalledAndEndlessStreamsStopNoOtherCall(Testbed bed) {
        AtomicInteger started = new AtomicInteger();
        RdmaConnection client = connect(
                bed,
                echo(bed).onStream(NUMBERS, count -> Messages.numbers(count).doFirst(started::incrementAndGet)));
        int stalled = Testbed.scaled(3000, 300);
        for (int i = 0; i < stalled; i++) {
            client.stream(NUMBERS, 1000L)
                    .subscribe(TestSubscriber.builder().initialRequest(i % 2).build());
        }
        Await.until("all have started", () -> started.get() == stalled);
        Disposable endless = client.stream(NUMBERS, 1_000_000_000L).subscribe();

        Messages.assertNumbers(client.stream(NUMBERS, 2000L), 2000);
        assertAnswers(client);

        endless.dispose();
    }
}
