package io.verbflux.contract.messaging;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Messages.payload;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.ResourceLimitException;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

class MessageSizeTest {
    @ContractTest(Coverage.DEVICES)
    void everySmallSizeArrivesWhole(Testbed bed) {
        assertSizesArrive(bed.pair(), IntStream.rangeClosed(0, 600));
    }

    @ContractTest(Coverage.DEVICES)
    void sizesAroundMultiplesOfTheBufferArriveWhole(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        int bufferBytes = pair.client().negotiated().bufferBytes();

        // The range is wide enough to cross the edge whatever headers a frame has.
        assertSizesArrive(
                pair,
                IntStream.rangeClosed(1, 2)
                        .flatMap(buffers ->
                                IntStream.rangeClosed(buffers * (bufferBytes - 72), buffers * (bufferBytes + 8))));
    }

    @ContractTest
    void sizesAroundTheBufferArriveWholeWhenSentOneAtATime(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        int bufferBytes = pair.client().negotiated().bufferBytes();

        IntStream.of(0, 1, bufferBytes - 1, bufferBytes, bufferBytes + 1, 3 * bufferBytes)
                .forEach(size -> assertSizesArrive(pair, IntStream.of(size)));
    }

    @ContractTest(Coverage.DEVICES)
    void mixedSizesKeepTheirOrder(Testbed bed) {
        SplittableRandom random = new SplittableRandom(7);

        assertSizesArrive(
                bed.narrowPair(),
                IntStream.range(0, scaled(1000, 150)).map(index -> random.nextInt(1 << random.nextInt(18))));
    }

    @ContractTest
    void manyEmptyMessagesAreAllCounted(Testbed bed) {
        assertSizesArrive(
                bed.narrowPair(), IntStream.range(0, scaled(20_000, 2000)).map(index -> 0));
    }

    @ContractTest
    void aMessageOfTheDefaultLimitArrivesAndOneByteMoreDoesNot(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        int limitBytes = 16 << 20;

        assertFails(pair.client().send(Mono.just(0L), padded(limitBytes + 1)), ResourceLimitException.class);
        CompletableFuture<Void> sent =
                pair.client().send(numbers(1), padded(limitBytes)).toFuture();

        assertNumbers(pair.server().receive(padded(limitBytes)).take(1), 1);
        Await.result(sent);
    }

    @ContractTest
    void theSmallerLimitOfTheTwoSidesHoldsInBothDirections(Testbed bed) {
        for (Testbed.Pair pair : List.of(
                bed.pair(server -> server.maxMessageBytes(777), client -> client.maxMessageBytes(50_000)),
                bed.pair(server -> server.maxMessageBytes(50_000), client -> client.maxMessageBytes(777)))) {
            for (RdmaConnection side : List.of(pair.client(), pair.server())) {
                assertThat(side.negotiated().maxMessageBytes()).isEqualTo(777);
                assertFails(
                        side.send(Mono.just(new byte[778]), bytes()),
                        ResourceLimitException.class,
                        "778",
                        "777",
                        "maxMessageBytes");
            }
            assertSizesArrive(pair, IntStream.of(777));
        }
    }

    @ContractTest
    void theLimitAppliesToTheEncodedLengthOfText(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server.maxMessageBytes(1000), client -> client);
        String fits = "x".repeat(1000);

        assertFails(pair.client().send(Mono.just("\u20ac".repeat(334)), utf8()), ResourceLimitException.class);
        Await.completion(pair.client().send(Mono.just(fits), utf8()));

        StepVerifier.create(pair.server().receive(utf8()).take(1))
                .expectNext(fits)
                .verifyComplete();
    }

    @ContractTest
    void anOversizeMessageLosesNoneBeforeIt(Testbed bed) {
        Testbed.Pair pair = bed.pair(server -> server.maxMessageBytes(1000), client -> client);
        Flux<byte[]> messages = Flux.just(10, 20, 1001, 30).map(byte[]::new);

        assertFails(pair.client().send(messages, bytes()), ResourceLimitException.class);
        Await.completion(pair.client().completeSending());

        StepVerifier.create(pair.server().receive((in, offset, length) -> length))
                .expectNext(10, 20)
                .verifyComplete();
    }

    @ContractTest
    void theLimitIsAtMostHalfOfMaxBufferedBytes(Testbed bed) {
        RdmaRuntime small = bed.runtime(options -> options.maxBufferedBytes(2 << 20));
        Testbed.Pair pair = bed.pair(server -> server.runOn(small), client -> client);

        assertThat(pair.client().negotiated().maxMessageBytes()).isEqualTo(1 << 20);
        assertSizesArrive(pair, IntStream.of(1 << 20, 1 << 20));
    }

    private static void assertSizesArrive(Testbed.Pair pair, IntStream sizes) {
        int[] lengthsBytes = sizes.toArray();
        Flux<byte[]> messages = Flux.range(0, lengthsBytes.length).map(index -> payload(index, lengthsBytes[index]));
        CompletableFuture<Void> sent = pair.client().send(messages, bytes()).toFuture();

        Flux<Integer> wrongSizes = pair.server()
                .receive(bytes())
                .take(lengthsBytes.length)
                .index()
                .filter(message -> !Arrays.equals(
                        message.getT2(),
                        payload(message.getT1(), lengthsBytes[message.getT1().intValue()])))
                .map(message -> lengthsBytes[message.getT1().intValue()]);

        StepVerifier.create(wrongSizes).verifyComplete();
        Await.result(sent);
    }
}
