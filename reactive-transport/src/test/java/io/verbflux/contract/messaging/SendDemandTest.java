package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.endless;
import static io.verbflux.contract.Messages.inOrder;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.MixedSizes;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.RdmaRuntime;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Sinks;

/** What a send asks of its publisher: never more bytes than there is room for, and always a value while there is. */
class SendDemandTest {
    private static final int SHORT_MESSAGES = 1800;
    private static final int BURST = 10;

    @ContractTest
    void aFusedPublisherWhoseMessagesTurnLongIsHeldBackInBytes(Testbed bed) {
        assertHeldBackInBytes(bed, numbers(SHORT_MESSAGES + 100));
    }

    @ContractTest
    void anyOtherPublisherWhoseMessagesTurnLongIsHeldBackInBytes(Testbed bed) {
        assertHeldBackInBytes(bed, numbers(SHORT_MESSAGES + 100).hide());
    }

    /** All the ticks together are a few KiB, so there is room even if the peer's loop does not get to run. */
    @ContractTest
    void aFastIntervalDoesNotOverflowOnAnIdleConnection(Testbed bed) {
        int ticks = 500;
        for (int run = 0; run < 5; run++) {
            Testbed.Pair pair = bed.pair();
            CompletableFuture<Long> received =
                    inOrder(pair.server().receive(int64())).take(ticks).count().toFuture();

            Await.completion(
                    pair.client().send(Flux.interval(Duration.ofNanos(100_000)).take(ticks), int64()));

            assertThat(Await.result(received)).isEqualTo(ticks);
        }
    }

    @ContractTest
    void eachBurstIntoABestEffortSinkIsTakenWhole(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Sinks.Many<Long> sink = sinkThatIsSent(bed, pair);

        for (int burst = 0; burst < 3; burst++) {
            assertThat(emitBurst(sink)).containsOnly(Sinks.EmitResult.OK);
            assertNumbers(pair.server().receive(int64()).take(BURST), BURST);
            Await.pause(Await.QUIET);
        }
    }

    @ContractTest
    void aBurstFromTheConnectionsOwnLoopIsTakenWhole(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Sinks.Many<Long> sink = sinkThatIsSent(bed, pair);
        CompletableFuture<List<Sinks.EmitResult>> results = pair.client()
                .receive(int64())
                .next()
                .map(trigger -> emitBurst(sink))
                .toFuture();

        Await.completion(pair.server().send(numbers(1), int64()));

        assertThat(Await.result(results)).containsOnly(Sinks.EmitResult.OK);
        assertNumbers(pair.server().receive(int64()).take(BURST), BURST);
    }

    @ContractTest(Coverage.ONCE)
    void subscribingToAnEndlessConcatenationOfShortMessagesReturns(Testbed bed) {
        assertSubscribeReturns(bed, int64());
    }

    @ContractTest(Coverage.ONCE)
    void subscribingToAnEndlessConcatenationOfLongMessagesReturns(Testbed bed) {
        assertSubscribeReturns(bed, padded(100_000));
    }

    /** What was already requested when the messages turn long depends on the budget, and on where in a batch that is. */
    private static void assertHeldBackInBytes(Testbed bed, Flux<Long> numbers) {
        RdmaRuntime sender = ClientNamespace.start(() -> bed.runtime(options -> options.maxBufferedBytes(256 * MIB)));
        for (int later = 0; later < scaled(3, 1); later++) {
            Testbed.Pair pair = bed.pair(server -> server, client -> client.runOn(sender));
            assertHeldBackInBytes(pair, numbers, SHORT_MESSAGES + later);
        }
    }

    private static void assertHeldBackInBytes(Testbed.Pair pair, Flux<Long> numbers, int shortMessages) {
        Codec<Long> codec = new MixedSizes(number -> number < shortMessages ? 64 : 2 * MIB);
        AtomicLong encodedBytes = new AtomicLong();
        CompletableFuture<Void> sent = pair.client()
                .send(numbers, Encoders.observed(codec, number -> encodedBytes.addAndGet(codec.maxLength(number))))
                .toFuture();

        assertNumbers(pair.server().receive(codec).take(shortMessages), shortMessages);

        assertThat(Await.settled(encodedBytes::get))
                .as("the bytes taken from the publisher: the window and a few messages")
                .isLessThanOrEqualTo(9L * MIB);
        assertThat(sent).isNotDone();
        int more = scaled(5, 1);
        assertNumbers(pair.server().receive(codec).take(more).map(number -> number - shortMessages), more);
        pair.client().dispose();
        pair.server().dispose();
    }

    private static Sinks.Many<Long> sinkThatIsSent(Testbed bed, Testbed.Pair pair) {
        Sinks.Many<Long> sink = Sinks.many().multicast().directBestEffort();
        bed.own(pair.client().send(sink.asFlux(), int64()).subscribe(null, error -> {}));
        return sink;
    }

    private static List<Sinks.EmitResult> emitBurst(Sinks.Many<Long> sink) {
        return LongStream.range(0, BURST).mapToObj(sink::tryEmitNext).toList();
    }

    /** The publisher is slower than the peer, so that it is never a lack of room that frees the thread. */
    private static void assertSubscribeReturns(Testbed bed, Codec<Long> codec) {
        Testbed.Pair pair = bed.pair();
        AtomicLong arrived = new AtomicLong();
        bed.own(inOrder(pair.server().receive(codec)).subscribe(arrived::set, error -> {}));
        Flux<Long> values =
                Flux.just(0L).concatWith(endless().skip(1).doOnNext(number -> Await.spin(Duration.ofNanos(20_000))));

        Await.result(
                Await.onThread(() -> bed.own(pair.client().send(values, codec).subscribe(null, error -> {}))));

        long atReturn = arrived.get();
        Await.until("the send goes on", () -> arrived.get() > atReturn + scaled(1000, 50));
    }
}
