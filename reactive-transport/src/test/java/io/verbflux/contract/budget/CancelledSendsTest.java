package io.verbflux.contract.budget;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.MixedSizes;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.Encoder;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.ResourceLimitException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** What a send has emitted stays when it ends early. A caller that tries again and again must not pile that up. */
class CancelledSendsTest {
    private static final int BUDGET_BYTES = 2 * MIB;
    private static final int LONG_BYTES = 300_000;

    @ContractTest
    void cancelledSendsOfLongMessagesPileUpNoFurtherThanTheBudget(Testbed bed) {
        assertBounded(bed, LONG_BYTES, CancelledSendsTest::sendAndCancel);
    }

    @ContractTest(Coverage.ONCE)
    void cancelledSendsOfShortMessagesPileUpNoFurtherThanTheBudget(Testbed bed) {
        assertBounded(bed, 4000, CancelledSendsTest::sendAndCancel);
    }

    @ContractTest(Coverage.ONCE)
    void sendsWhosePublishersFailPileUpNoFurtherThanTheBudget(Testbed bed) {
        assertBounded(
                bed,
                LONG_BYTES,
                (client, encoder) -> Await.failure(
                        client.send(Mono.just(0L).concatWith(Mono.error(new IllegalStateException())), encoder)
                                .toFuture()));
    }

    @ContractTest(Coverage.ONCE)
    void oneCancelledSendStopsNoOtherHoweverLongItsMessage(Testbed bed) {
        Testbed.Pair pair = pair(bed);
        Codec<Long> codec = new MixedSizes(number -> number == 0 ? BUDGET_BYTES / 2 : LONG_BYTES);
        sendAndCancel(pair.client(), codec);

        CompletableFuture<Void> next = pair.client().send(Mono.just(1L), codec).toFuture();

        assertNumbers(pair.server().receive(codec).take(2), 2);
        Await.result(next);
    }

    @ContractTest(Coverage.ONCE)
    void sendsThatAreStillRunningAreNotRefused(Testbed bed) {
        Testbed.Pair pair = pair(bed);
        int count = 2 * BUDGET_BYTES / LONG_BYTES;

        CompletableFuture<Void> sent = numbers(count)
                .flatMap(number -> pair.client().send(Mono.just(number), padded(LONG_BYTES)))
                .then()
                .toFuture();

        assertNumbers(pair.server().receive(padded(LONG_BYTES)).take(count), count);
        Await.result(sent);
    }

    @ContractTest(Coverage.ONCE)
    void sendsThatAreCancelledWhileTheirValueIsEncodedPileUpNoFurtherThanTheBudget(Testbed bed) {
        assertBounded(bed, LONG_BYTES, (client, encoder) -> {
            Disposable.Swap send = Disposables.swap();
            Sinks.One<Long> value = Sinks.one();
            send.update(client.send(value.asMono(), Encoders.observed(encoder, number -> send.dispose()))
                    .subscribe(null, error -> {}));
            value.tryEmitValue(0L);
        });
    }

    @ContractTest(Coverage.ONCE)
    void cancelledSendsWhoseMessagesHaveArrivedStopNoOther(Testbed bed) {
        Testbed.Pair pair = pair(bed);
        Codec<Long> codec = padded(LONG_BYTES);
        int count = 4;
        Disposable.Composite feeds = Disposables.composite();
        for (int feed = 0; feed < 3; feed++) {
            feeds.add(pair.client()
                    .send(numbers(count).concatWith(Mono.never()), codec)
                    .subscribe());
            assertNumbers(pair.server().receive(codec).take(count), count);
        }
        Await.completion(pair.client().send(Mono.empty(), codec));
        for (long number = 0; number < count; number++) {
            bed.own(pair.client().send(Mono.just(number), codec).subscribe(null, error -> {}));
        }
        feeds.dispose();

        CompletableFuture<Void> last =
                pair.client().send(Mono.just((long) count), codec).toFuture();

        assertNumbers(pair.server().receive(codec).take(count + 1), count + 1);
        Await.result(last);
    }

    @ContractTest(Coverage.ONCE)
    void aRefusedSendLeavesTheStreamUnfinishedEvenIfItIsCancelledAtOnce(Testbed bed) {
        Testbed.Pair pair = pair(bed);
        Codec<Long> codec = padded(LONG_BYTES);
        for (int i = 0; i < 10; i++) {
            sendAndCancel(pair.client(), codec);
        }

        bed.own(pair.client().disposeGracefully().subscribe(null, error -> {}));

        assertThat(Await.failure(pair.server().receive(codec).then().toFuture()))
                .hasMessageContaining("did not finish sending");
    }

    private static void sendAndCancel(RdmaConnection client, Encoder<Long> encoder) {
        client.send(Mono.just(0L), encoder).subscribe(null, error -> {}).dispose();
    }

    private static void assertBounded(Testbed bed, int lengthBytes, BiConsumer<RdmaConnection, Encoder<Long>> attempt) {
        Testbed.Pair pair = pair(bed);
        Codec<Long> codec = padded(lengthBytes);
        AtomicLong encoded = new AtomicLong();
        Encoder<Long> counting = Encoders.observed(codec, number -> encoded.incrementAndGet());
        attempt.accept(pair.client(), counting);
        Await.pause(Await.QUIET);

        for (int i = 0; i < 3 * BUDGET_BYTES / lengthBytes; i++) {
            attempt.accept(pair.client(), counting);
        }

        assertThat(encoded.get() * lengthBytes).isBetween(BUDGET_BYTES / 4L, (long) BUDGET_BYTES);
        Await.until("no more leaves", () -> {
            long before = encoded.get();
            attempt.accept(pair.client(), counting);
            Await.pause(Await.QUIET);
            attempt.accept(pair.client(), counting);
            return encoded.get() == before;
        });
        assertFails(
                pair.client().send(Mono.just(0L), counting),
                ResourceLimitException.class,
                "sends that were cancelled or have failed, and the limit is",
                "maxBufferedBytes");
        assertThat(Await.values(pair.server().receive(codec).take(encoded.get())))
                .hasSize(encoded.intValue());
        Await.untilAsserted(() -> assertCarriesMessages(pair.client(), pair.server()));
    }

    private static Testbed.Pair pair(Testbed bed) {
        RdmaRuntime sender =
                ClientNamespace.start(() -> bed.runtime(options -> options.maxBufferedBytes(BUDGET_BYTES)));
        return bed.pair(
                server -> server.initiatorDepth(1),
                client -> client.runOn(sender).initiatorDepth(1));
    }
}
