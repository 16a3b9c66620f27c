package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.inOrder;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.MixedSizes;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.Decoder;
import io.verbflux.core.RdmaRuntime;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import reactor.core.publisher.Flux;
import reactor.test.subscriber.TestSubscriber;

/**
 * Messages of more than a frame. A connection's first few come in fragments and later ones may be pulled, so most
 * tests run both on a new connection and on one that has carried many.
 */
class LongMessageTest {
    private static final int[] LENGTHS_BYTES = {
        16, 300_000, 64, 64, 5000, 4096, 64 << 10, 3000, (64 << 10) + 1, 8 << 10, 8 << 10, scaled(3 * MIB, 400_000), 100
    };

    private static final Codec<Long> MIXED = MixedSizes.cycling(LENGTHS_BYTES);
    private static final int MIXED_COUNT = LENGTHS_BYTES.length * scaled(12, 4);
    private static final Codec<Long> LONG = padded(256 << 10);

    @ContractTest(Coverage.DEVICES)
    void longAndShortMessagesKeepTheirOrderInBothDirections(Testbed bed) {
        assertOrderInBothDirections(bed.pair());
    }

    @ContractTest(Coverage.DEVICES)
    void longAndShortMessagesKeepTheirOrderAtDepthZero(Testbed bed) {
        assertOrderInBothDirections(bed.pair(server -> server.initiatorDepth(0), client -> client.initiatorDepth(0)));
    }

    @ContractTest
    void longAndShortMessagesKeepTheirOrderIfOnlyOneEndCanRead(Testbed bed) {
        assertOrderInBothDirections(bed.pair(server -> server.initiatorDepth(0), client -> client.initiatorDepth(1)));
    }

    /** Only the kernel's stack pins. There, the two runtimes together stay within the usual memlock limit. */
    @ContractTest
    void echoesOfMoreThanThePinnedBudgetKeepTheirOrder(Testbed bed) {
        Supplier<RdmaRuntime> runtime = () -> bed.runtime(options -> options.maxPinnedBytes(4 * MIB));
        BoundServer server = bed.bind(bed.echoServer().runOn(runtime.get()));
        RdmaRuntime clients = ClientNamespace.start(runtime);
        Codec<Long> codec = new MixedSizes(number -> number == 30 ? 9 * MIB : MIXED.maxLength(number));

        Await.completion(Flux.range(0, scaled(4, 2))
                .flatMap(i -> bed.client(server).runOn(clients).connect().map(bed::own))
                .flatMap(client -> client.send(numbers(MIXED_COUNT), codec)
                        .then(client.completeSending())
                        .and(inOrder(client.receive(codec))
                                .count()
                                .doOnNext(count -> assertThat(count).isEqualTo(MIXED_COUNT)))));
    }

    @ContractTest(Coverage.DEVICES)
    void aSendThatFitsTheWindowCompletesWithoutASubscriberAndOutlivesItsConnection(Testbed bed) {
        for (Testbed.Pair pair : newAndUsedPair(bed)) {
            Await.completion(pair.client().send(numbers(6), LONG));

            pair.client().dispose();
            Await.completion(pair.server().onDispose());

            assertThat(assertNumbersThenLoss(pair.server().receive(LONG))).isEqualTo(6);
        }
    }

    @ContractTest
    void oneMessageThatFitsTheWindowCanBeTakenAfterAGracefulEnd(Testbed bed) {
        Codec<Long> codec = padded(3 * MIB / 2);
        for (Testbed.Pair pair : newAndUsedPair(bed)) {
            Await.completion(pair.client().send(numbers(1), codec));

            Await.completion(pair.client().disposeGracefully());
            Await.completion(pair.server().onDispose());

            assertNumbers(pair.server().receive(codec), 1);
        }
    }

    @ContractTest
    void aMessageLongerThanTheWindowIsSentOnlyOnceTheSubscriberHasDemand(Testbed bed) {
        Codec<Long> codec = padded(3 * MIB);
        for (Testbed.Pair pair : newAndUsedPair(bed)) {
            CompletableFuture<Void> sent = pair.client().send(numbers(1), codec).toFuture();
            Await.stays("the send waits for a subscriber", () -> !sent.isDone());
            TestSubscriber<Long> subscriber =
                    TestSubscriber.builder().initialRequest(0).build();
            pair.server().receive(codec).subscribe(subscriber);
            Await.stays("the send waits for demand", () -> !sent.isDone());

            subscriber.request(1);

            Await.result(sent);
            Await.untilAsserted(() -> assertThat(subscriber.getReceivedOnNext()).containsExactly(0L));
        }
    }

    @ContractTest
    void aSubscriberThatCancelsInsideOnNextLeavesTheRestForTheNext(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        CompletableFuture<Void> sent =
                pair.client().send(numbers(MIXED_COUNT), MIXED).toFuture();

        // Each subscriber has unbounded demand, so that later messages are on their way when it cancels.
        assertNumbers(pair.server().receive(MIXED).take(1, false).repeat(MIXED_COUNT - 1), MIXED_COUNT);

        Await.result(sent);
    }

    @ContractTest(Coverage.DEVICES)
    void aFlyweightStaysValidUntilOnNextReturnsThoughItDisposesTheConnection(Testbed bed) {
        Decoder<LongSupplier> lazy = (in, offset, length) -> () -> LONG.decode(in, offset, length);
        for (Testbed.Pair pair : newAndUsedPair(bed)) {
            Flood flood = Flood.of(pair.client(), LONG);

            Flux<Long> decodedAfterDispose = pair.server().receive(lazy).map(message -> {
                pair.server().dispose();
                return message.getAsLong();
            });

            assertThat(assertNumbersThenLoss(decodedAfterDispose)).isEqualTo(1);
            flood.assertCutShort();
        }
    }

    @ContractTest(Coverage.DEVICES)
    void aConnectionThatIsLostAmidLongMessagesGivesAPrefix(Testbed bed) {
        for (long last : new long[] {0, 10, 2L * LENGTHS_BYTES.length + 1, 4L * LENGTHS_BYTES.length + 10}) {
            Testbed.Pair pair = bed.pair();
            Flood flood = Flood.of(pair.client(), MIXED);

            long arrived = assertNumbersThenLoss(pair.server().receive(MIXED).doOnNext(number -> {
                if (number == last) {
                    pair.client().dispose();
                }
            }));

            assertThat(arrived).isBetween(last + 1, flood.emitted());
            flood.assertCutShort();
        }
    }

    private static List<Testbed.Pair> newAndUsedPair(Testbed bed) {
        Testbed.Pair used = bed.pair();
        int count = scaled(40, 16);
        CompletableFuture<Void> sent = used.client().send(numbers(count), LONG).toFuture();
        assertNumbers(used.server().receive(LONG).take(count), count);
        Await.result(sent);
        return List.of(used, bed.pair());
    }

    private static void assertOrderInBothDirections(Testbed.Pair pair) {
        List<CompletableFuture<Void>> directions = List.of(
                Await.onThread(() -> assertOrder(pair.client(), pair.server())),
                Await.onThread(() -> assertOrder(pair.server(), pair.client())));
        directions.forEach(Await::result);
    }

    private static void assertOrder(RdmaConnection from, RdmaConnection to) {
        CompletableFuture<Void> sent = from.send(numbers(MIXED_COUNT), MIXED).toFuture();
        assertNumbers(to.receive(MIXED).take(MIXED_COUNT), MIXED_COUNT);
        Await.result(sent);
    }
}
