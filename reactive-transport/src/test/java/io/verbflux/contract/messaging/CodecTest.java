package io.verbflux.contract.messaging;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Messages.payload;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codec;
import io.verbflux.core.Decoder;
import io.verbflux.core.Encoder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

class CodecTest {
    @TestbedTest(Coverage.ONCE)
    void anEncoderMayWrapItsBufferOrWriteToItsArray(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Encoder<Long> indirect = new Encoder<>() {
            @Override
            public int maxLength(Long value) {
                return Long.BYTES;
            }

            @Override
            public int encode(Long value, MutableDirectBuffer out, int offset) {
                UnsafeBuffer wrapped = value % 2 == 0
                        ? new UnsafeBuffer(out, offset, Long.BYTES)
                        : new UnsafeBuffer(out.byteArray(), out.wrapAdjustment() + offset, Long.BYTES);
                return int64().encode(value, wrapped, 0);
            }
        };

        Await.completion(pair.client().send(numbers(1000), indirect));

        assertNumbers(pair.server().receive(int64()).take(1000), 1000);
    }

    private final RuntimeException codecFailure = new ArithmeticException("from the codec");

    @ContractTest
    void theStockCodecsKeepTheirValues(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        assertRoundTrip(pair, int64(), List.of(0L, -1L, Long.MIN_VALUE, Long.MAX_VALUE));
        assertRoundTrip(
                pair, utf8(), List.of("", "plain", "a\0b", "gr\u00fc\u00df", "\u20ac".repeat(5000), "\ud83d\ude80"));
        assertRoundTrip(pair, bytes(), List.of(new byte[0], payload(1, 1), payload(2, 100), payload(3, 10_000)));
    }

    @ContractTest(Coverage.ONCE)
    void textTravelsAsPlainUtf8(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        String text = "\u00e9\u20ac\ud83d\ude80";

        Await.completion(pair.client().send(Mono.just(text), utf8()));

        assertThat(pair.server().receive(bytes()).blockFirst(LIMIT)).isEqualTo(text.getBytes(UTF_8));
    }

    @ContractTest
    void aMessageIsAsLongAsEncodeSaysThoughMaxLengthIsMore(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Encoder<Long> generous = Encoders.of(value -> 100_000, int64()::encode);

        Await.completion(pair.client().send(numbers(20), generous));

        assertNumbers(pair.server().receive(padded(Long.BYTES)).take(1), 1);
        StepVerifier.create(pair.server()
                        .receive((in, offset, length) -> length)
                        .take(19)
                        .distinct())
                .expectNext(Long.BYTES)
                .verifyComplete();
    }

    @ContractTest
    void anEncoderThatThrowsFailsThatSendAlone(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Encoder<Long> halfWritten = Encoders.of(value -> 16, (value, out, offset) -> {
            out.putLong(offset, -1);
            throw codecFailure;
        });
        Encoder<Long> noLength = Encoders.of(
                value -> {
                    throw codecFailure;
                },
                int64()::encode);

        for (Encoder<Long> encoder : List.of(halfWritten, noLength)) {
            assertThat(failureBetweenGoodMessages(pair, encoder)).isSameAs(codecFailure);
        }
    }

    @ContractTest
    void anEncoderThatReturnsMoreThanItsMaxLengthFailsWithBothNumbers(Testbed bed) {
        Encoder<Long> encoder = Encoders.of(value -> 23, (value, out, offset) -> 77);

        assertThat(failureBetweenGoodMessages(bed.pair(), encoder))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContainingAll("23", "77");
    }

    @ContractTest
    void anEncoderThatWritesMoreThanItsMaxLengthFailsWithBothNumbers(Testbed bed) {
        Testbed.Pair pair = bed.pair();

        for (int writtenBytes : new int[] {77, 3_000_000}) {
            Encoder<Long> encoder = Encoders.of(value -> 23, (value, out, offset) -> {
                out.putBytes(offset, new byte[writtenBytes]);
                return writtenBytes;
            });
            assertThat(failureBetweenGoodMessages(pair, encoder))
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContainingAll("23", Integer.toString(writtenBytes));
        }
    }

    @ContractTest
    void anEncoderThatReportsANegativeLengthFailsThatSendAlone(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        List<Encoder<Long>> encoders = List.of(
                Encoders.of(value -> 8, (value, out, offset) -> -5),
                Encoders.of(value -> -5, (value, out, offset) -> 0));

        for (Encoder<Long> encoder : encoders) {
            assertThat(failureBetweenGoodMessages(pair, encoder))
                    .isInstanceOfAny(IllegalStateException.class, IllegalArgumentException.class)
                    .hasMessageContaining("-5");
        }
    }

    @ContractTest
    void aDecoderThatThrowsFailsItsSubscriptionAndDropsThatMessage(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Decoder<Long> rejectingTwo = (in, offset, length) -> {
            Long value = int64().decode(in, offset, length);
            if (value == 2) {
                throw codecFailure;
            }
            return value;
        };
        Await.completion(
                pair.client().send(numbers(5), int64()).then(pair.client().completeSending()));

        StepVerifier.create(pair.server().receive(rejectingTwo))
                .expectNext(0L, 1L)
                .verifyErrorMatches(codecFailure::equals);
        StepVerifier.create(pair.server().receive(int64())).expectNext(3L, 4L).verifyComplete();
    }

    @ContractTest
    void aDecoderThatReturnsNullFailsItsSubscription(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(pair.client().send(numbers(1), int64()));

        assertFails(pair.server().receive((in, offset, length) -> null), NullPointerException.class);
        assertCarriesMessages(pair.client(), pair.server());
    }

    @ContractTest(Coverage.ONCE)
    void int64RejectsAMessageOfAnotherLength(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Await.completion(pair.client().send(Mono.just(new byte[3]), bytes()));

        assertFails(pair.server().receive(int64()), RuntimeException.class, "3", "8");
    }

    private static <T> void assertRoundTrip(Testbed.Pair pair, Codec<T> codec, List<T> values) {
        CompletableFuture<List<T>> received =
                pair.server().receive(codec).take(values.size()).collectList().toFuture();
        Await.completion(pair.client().send(Flux.fromIterable(values), codec));
        assertThat(Await.result(received)).containsExactlyElementsOf(values);
    }

    /** Returns how a send with {@code encoder} fails, having checked that its neighbours arrive and nothing else. */
    private static Throwable failureBetweenGoodMessages(Testbed.Pair pair, Encoder<Long> encoder) {
        Await.completion(pair.client().send(numbers(1), int64()));
        Throwable failure =
                Await.failure(pair.client().send(Flux.just(-1L, -2L), encoder).toFuture());
        Await.completion(pair.client().send(Mono.just(1L), int64()));
        assertNumbers(pair.server().receive(int64()).take(2), 2);
        return failure;
    }
}
