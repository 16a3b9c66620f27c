package io.verbflux.contract.calls;

import static io.verbflux.contract.calls.Calls.HELD;
import static io.verbflux.contract.calls.Calls.NUMBERS;
import static io.verbflux.contract.calls.Calls.TEXT;
import static io.verbflux.contract.calls.Calls.assertAnswers;
import static io.verbflux.contract.calls.Calls.assertCallFails;
import static io.verbflux.contract.calls.Calls.assertReason;
import static io.verbflux.contract.calls.Calls.connect;
import static io.verbflux.contract.calls.Calls.echo;
import static io.verbflux.contract.calls.Calls.pool;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.RdmaPool;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.CallFailedException.Reason;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

@ExpectedWarnings("a call of")
class ChannelTest {
    @ContractTest(Coverage.DEVICES)
    void valuesFlowBothWaysInOrder(Testbed bed) {
        Route<Long, Long> large = Route.of("large", Messages.padded(70_000), Messages.padded(70_000));
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onChannel(NUMBERS, in -> in.publishOn(Schedulers.parallel()))
                        .onChannel(large, in -> in));

        Messages.assertNumbers(client.channel(NUMBERS, Messages.numbers(3000)), 3000);
        Messages.assertNumbers(client.channel(NUMBERS, Flux.empty()), 0);
        Messages.assertNumbers(client.channel(large, Messages.numbers(20).subscribeOn(Schedulers.parallel())), 20);
    }

    /** Otherwise a hot publisher would be without demand for a round trip after each batch. */
    @ContractTest(Coverage.ONCE)
    void anEchoKeepsHalfABatchOfDemandAtTheCaller(Testbed bed) {
        assertDemandOfAnEcho(bed, Long.BYTES, 8, 16);
        assertDemandOfAnEcho(bed, 4000, 8, 16);
    }

    /** Or many channels would overdraw the budget together, once their replies wait. */
    @ContractTest(Coverage.ONCE)
    void anEchoAsksForNoMoreThan64KibAtOnce(Testbed bed) {
        assertDemandOfAnEcho(bed, 60_000, 1, 1);
    }

    private static void assertDemandOfAnEcho(Testbed bed, int valueBytes, int leastOwed, int mostOwed) {
        Route<Long, Long> echo = Route.of("echo", Messages.padded(valueBytes), Messages.padded(valueBytes));
        AtomicLong requested = new AtomicLong();
        RdmaConnection client = connect(
                bed, bed.server().maxMessageBytes(100_000).onChannel(echo, in -> in.doOnRequest(requested::addAndGet)));
        Sinks.Many<Long> values = Sinks.many().unicast().onBackpressureBuffer();
        CompletableFuture<Long> echoed =
                Messages.inOrder(client.channel(echo, values.asFlux())).count().toFuture();

        for (long emitted = 1; emitted <= 40; emitted++) {
            values.tryEmitNext(emitted - 1).orThrow();
            long least = emitted + (emitted == 1 ? 1 : leastOwed);
            Await.until("it has demand", () -> requested.get() >= least);
            assertThat(requested).hasValueLessThanOrEqualTo(emitted == 1 ? least : emitted + mostOwed);
        }

        values.tryEmitComplete().orThrow();
        assertThat(Await.result(echoed)).isEqualTo(40);
    }

    @ContractTest
    void theHandlersDemandAndCancelReachThePublisherWhileRepliesGoOn(Testbed bed) {
        AtomicLong requested = new AtomicLong();
        Sinks.Empty<Void> cancelled = Sinks.empty();
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onChannel(
                                NUMBERS,
                                in -> in.take(3).concatWith(cancelled.asMono().thenReturn(3L))));

        Messages.assertNumbers(
                client.channel(
                        NUMBERS,
                        Messages.endless().doOnRequest(requested::addAndGet).doOnCancel(cancelled::tryEmitEmpty)),
                4);

        assertThat(requested).hasValue(3);
    }

    @ContractTest(Coverage.ONCE)
    void thePublishersErrorReachesTheHandlerWithoutItsText(Testbed bed) {
        RuntimeException own = new IllegalStateException("secret");
        CompletableFuture<Throwable> seen = new CompletableFuture<>();
        RdmaConnection client = connect(bed, bed.server().onChannel(NUMBERS, in -> in.doOnError(seen::complete)));
        List<Long> replies = new CopyOnWriteArrayList<>();

        Throwable failure =
                Await.failure(client.channel(NUMBERS, Messages.numbers(3).concatWith(Mono.error(own)))
                        .doOnNext(replies::add)
                        .then()
                        .toFuture());

        assertThat(failure).isSameAs(own);
        assertThat(replies).containsExactly(0L, 1L, 2L);
        assertThat(assertReason(Await.result(seen), Reason.FAILED)).hasMessageNotContaining("secret");
    }

    @ContractTest(Coverage.ONCE)
    void aPublisherThatWasNotSentDoesNotMakeTheChannelLookUnsent(Testbed bed) {
        AtomicInteger subscriptions = new AtomicInteger();
        RdmaPool pool = pool(bed, bed.bind(bed.server().onChannel(NUMBERS, in -> in)));
        Flux<Long> values = Flux.<Long>error(new CallFailedException(Reason.NOT_SENT, "another call", null))
                .doFirst(subscriptions::incrementAndGet);

        assertCallFails(pool.channel(NUMBERS, values), Reason.FAILED, "another call");

        assertThat(subscriptions).hasValue(1);
    }

    @ContractTest(Coverage.ONCE)
    void eitherEndOfTheCallCancelsThePublisher(Testbed bed) {
        AtomicInteger cancels = new AtomicInteger();
        CompletableFuture<Throwable> leftOver = new CompletableFuture<>();
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onChannel(NUMBERS, in -> in.doOnCancel(cancels::incrementAndGet))
                        .onChannel(HELD, in -> Mono.create(sink -> in.subscribe(sink::success, leftOver::complete))));
        Flux<Long> values = Flux.just(1L).concatWith(Flux.never()).doOnCancel(cancels::incrementAndGet);

        assertThat(Await.values(client.channel(NUMBERS, values).take(1))).containsExactly(1L);
        Await.until("both publishers are cancelled", () -> cancels.get() == 2);
        assertThat(Await.values(client.channel(HELD, values))).containsExactly(1L);

        assertThat(cancels).hasValue(3);
        assertThat(Await.result(leftOver)).isInstanceOf(CancellationException.class);
    }

    @ContractTest(Coverage.ONCE)
    void aBadValueFailsTheCallEvenIfTheHandlerIgnoresErrors(Testbed bed) {
        RdmaConnection client = connect(bed, echo(bed).maxMessageBytes(1000).onChannel(NUMBERS, Flux::onErrorComplete));
        Route<byte[], Long> mismatched = Route.of("numbers", bytes(), int64());

        assertCallFails(client.channel(mismatched, Flux.just(new byte[3])), Reason.FAILED, "did not decode");
        assertCallFails(client.channel(mismatched, Flux.just(new byte[2000])), Reason.FAILED, "maxMessageBytes");
        assertAnswers(client);
    }

    @ContractTest(Coverage.ONCE)
    void theInputHasOneSubscriber(Testbed bed) {
        RdmaConnection client = connect(
                bed,
                bed.server()
                        .onChannel(
                                TEXT,
                                in -> in.concatWith(in).onErrorResume(failure -> Mono.just(failure.getMessage()))));

        assertThat(Await.values(client.channel(TEXT, Flux.empty())).get(0)).contains("one subscriber");
    }
}
