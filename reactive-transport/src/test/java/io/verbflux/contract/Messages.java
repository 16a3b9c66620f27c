package io.verbflux.contract;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Encoder;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Numbered messages, whose loss, reordering or corruption shows at the receiver. */
public final class Messages {
    /** More than half a receive buffer, so that each such message takes a frame of its own. */
    public static final int FRAME_BYTES = 3000;

    private Messages() {}

    /** 0, 1, 2 and so on. */
    public static Flux<Long> numbers(long count) {
        return Flux.fromStream(() -> LongStream.range(0, count).boxed());
    }

    /** More numbers than any test lets through. */
    public static Flux<Long> endless() {
        return numbers(1_000_000_000);
    }

    /** Bytes that depend on the seed at every position. */
    public static byte[] payload(long seed, int lengthBytes) {
        byte[] payload = new byte[lengthBytes];
        new SplittableRandom(seed).nextBytes(payload);
        return payload;
    }

    /** Writes a number at both ends of a message of at least 8 bytes and between, and checks them on arrival. */
    public static Codec<Long> padded(int lengthBytes) {
        return new Padded(lengthBytes);
    }

    /** Offers 0, 1, 2 and so on until the connection keeps refusing, and returns how many it took. */
    public static long fill(RdmaConnection connection, Encoder<Long> encoder) {
        AtomicLong taken = new AtomicLong();
        return Await.settled(() -> {
            while (connection.trySend(taken.get(), encoder)) {
                assertThat(taken.incrementAndGet())
                        .as("messages taken for a stalled peer")
                        .isLessThan(5_000_000);
            }
            return taken.get();
        });
    }

    /** Asserts that {@code received} is exactly {@code numbers(count)}. */
    public static void assertNumbers(Flux<Long> received, long count) {
        assertThat(Await.values(inOrder(received).count())).containsExactly(count);
    }

    /** Asserts that {@code received} is a prefix of the numbers and then a lost connection. Returns its length. */
    public static long assertNumbersThenLoss(Flux<Long> received) {
        AtomicLong count = new AtomicLong();
        assertFails(
                inOrder(received).doOnNext(number -> count.incrementAndGet()).then(), ConnectionLostException.class);
        return count.get();
    }

    /** Fails at the first value that is not its own index. */
    public static Flux<Long> inOrder(Flux<Long> received) {
        return received.index((index, number) -> {
            if (!index.equals(number)) {
                throw new AssertionError("expected message " + index + " but got " + number);
            }
            return number;
        });
    }

    /** Asserts that the next message that {@code to} gets is one that {@code from} sends now. */
    public static void assertCarriesMessages(RdmaConnection from, RdmaConnection to) {
        Await.completion(from.send(Mono.just("still here"), utf8()));
        assertThat(Await.values(to.receive(utf8()).take(1))).containsExactly("still here");
    }

    private record Padded(int lengthBytes) implements Codec<Long> {
        private static final int STRIDE_BYTES = 509;

        @Override
        public int maxLength(Long value) {
            return lengthBytes;
        }

        @Override
        public int encode(Long value, MutableDirectBuffer out, int offset) {
            out.setMemory(offset, lengthBytes, value.byteValue());
            out.putLong(offset, value);
            for (int at = lengthBytes - Long.BYTES; at >= Long.BYTES; at -= STRIDE_BYTES) {
                out.putLong(offset + at, value + at);
            }
            return lengthBytes;
        }

        @Override
        public Long decode(DirectBuffer in, int offset, int length) {
            if (length != lengthBytes) {
                throw new IllegalStateException("expected " + lengthBytes + " bytes but got " + length);
            }
            long value = in.getLong(offset);
            for (int at = lengthBytes - Long.BYTES; at >= Long.BYTES; at -= STRIDE_BYTES) {
                if (in.getLong(offset + at) != value + at) {
                    throw new IllegalStateException("message " + value + " is corrupt at byte " + at);
                }
            }
            return value;
        }
    }
}
