package io.verbflux.contract.messaging;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Encoder;
import java.util.concurrent.CompletableFuture;
import org.agrona.DirectBuffer;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

/** The bytes that an encoder claims but does not write never show what the runtime exchanged with another peer. */
class UnwrittenBytesTest {
    private static final byte SECRET = 0x5A;
    private static final long SECRET_WORD = 0x5A5A_5A5A_5A5A_5A5AL;

    @ContractTest
    void inShortMessages(Testbed bed) {
        assertNoSecretShows(bed, 16, 100, scaled(2000, 200));
        assertNoSecretShows(bed, 16, 3000, scaled(600, 100));
    }

    @ContractTest
    void inLongMessages(Testbed bed) {
        assertNoSecretShows(bed, 16, 8 << 10, scaled(300, 30));
        assertNoSecretShows(bed, 16, 60_000, scaled(60, 12));
        assertNoSecretShows(bed, 16, scaled(MIB, 200_000), 12);
    }

    @ContractTest
    void inLongMessagesThatGoInFragments(Testbed bed) {
        assertNoSecretShows(bed, 0, 8 << 10, scaled(300, 30));
        assertNoSecretShows(bed, 0, scaled(MIB, 200_000), 12);
    }

    /** Buffers may pass to the other peer while the first is connected, and once it has left. */
    private static void assertNoSecretShows(Testbed bed, int depth, int lengthBytes, int count) {
        Testbed.Pair first = bed.pair(server -> server.initiatorDepth(depth), client -> client.initiatorDepth(depth));
        Testbed.Pair other = bed.pair(server -> server.initiatorDepth(depth), client -> client.initiatorDepth(depth));
        Encoder<Long> secret = Encoders.of(number -> lengthBytes, (number, out, offset) -> {
            out.setMemory(offset, lengthBytes, SECRET);
            return lengthBytes;
        });
        Encoder<Long> careless = Encoders.of(number -> lengthBytes, (number, out, offset) -> {
            out.putLong(offset, number);
            return lengthBytes;
        });

        for (boolean firstLeaves : new boolean[] {false, true}) {
            assertThat(secretsSeen(first.client(), first.server(), secret, count))
                    .isEqualTo(2L * count);
            assertThat(secretsSeen(first.server(), first.client(), secret, count))
                    .isEqualTo(2L * count);
            if (firstLeaves) {
                first.client().dispose();
                Await.completion(first.server().onDispose());
            }

            assertThat(secretsSeen(other.server(), other.client(), careless, count))
                    .as("messages of %d bytes that show another peer's", lengthBytes)
                    .isZero();
        }
        other.client().dispose();
    }

    /** Sends {@code count} messages from the loop and as many from another thread, and counts those with a secret. */
    private static long secretsSeen(RdmaConnection from, RdmaConnection to, Encoder<Long> encoder, int count) {
        Flux<Long> offTheLoop = numbers(count).subscribeOn(Schedulers.boundedElastic());
        CompletableFuture<Void> sent = from.send(numbers(count), encoder)
                .then(from.send(offTheLoop, encoder))
                .toFuture();
        long seen = to.receive(UnwrittenBytesTest::showsSecret)
                .take(2L * count)
                .filter(shows -> shows)
                .count()
                .block(LIMIT);
        Await.result(sent);
        return seen;
    }

    private static Boolean showsSecret(DirectBuffer in, int offset, int length) {
        for (int at = 0; at <= length - Long.BYTES; at += Long.BYTES) {
            if (in.getLong(offset + at) == SECRET_WORD) {
                return true;
            }
        }
        return false;
    }
}
