package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.core.Codecs;
import io.verbflux.core.Encoder;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.agrona.MutableDirectBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Messages from other threads, most of which are held in the middle of encoding one. */
@Timeout(60)
class ConcurrentOutboundBufferTest {
    private static final int SHORT = 20;
    private static final int LONG = 3 * Rig.PAYLOAD_BYTES;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final ExecutorService oneThread = Executors.newSingleThreadExecutor();
    private final Rig client = new Rig(true);
    private final Rig server = new Rig(false);
    private final SendStream stream = client.session.sendStream(0);
    private final Collector collector = server.subscribe(new Collector(Long.MAX_VALUE));
    private final CompletableFuture<Void> resume = new CompletableFuture<>();

    @BeforeEach
    void connect() {
        Rig.connect(client, server);
    }

    @AfterEach
    void stopThreads() {
        resume.complete(null);
        threads.shutdown();
        oneThread.shutdown();
    }

    private static byte[] message(int fill, int length) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) fill);
        return bytes;
    }

    /** Writes half of the message, runs {@code midway}, and writes the rest. */
    private static Encoder<byte[]> inHalves(Runnable midway) {
        return new Encoder<>() {
            @Override
            public int maxLength(byte[] value) {
                return value.length;
            }

            @Override
            public int encode(byte[] value, MutableDirectBuffer out, int offset) {
                int half = value.length / 2;
                out.putBytes(offset, value, 0, half);
                midway.run();
                out.putBytes(offset + half, value, half, value.length - half);
                return value.length;
            }
        };
    }

    private CompletableFuture<Boolean> fromAThread(byte[] message, Encoder<byte[]> encoder) {
        return CompletableFuture.supplyAsync(() -> stream.trySend(message, encoder), threads);
    }

    private void sendFromAThread(byte[] message) {
        assertThat(fromAThread(message, Codecs.bytes()).join()).isTrue();
    }

    private CompletableFuture<Boolean> hold(byte[] message) {
        CompletableFuture<Void> held = new CompletableFuture<>();
        CompletableFuture<Boolean> taken = fromAThread(message, inHalves(() -> {
            held.complete(null);
            resume.join();
        }));
        held.join();
        return taken;
    }

    @Test
    void theLoopSendsEarlierAndLaterMessagesMeanwhile() {
        sendFromAThread(message(1, SHORT));
        CompletableFuture<Boolean> taken = hold(message(2, SHORT));
        assertThat(stream.trySend(message(3, 2 * SHORT), Codecs.bytes())).isTrue();
        Rig.exchange(client, server);
        assertThat(collector.messages).containsExactly(message(1, SHORT), message(3, 2 * SHORT));

        assertThat(stream.trySend(message(4, 3 * SHORT), Codecs.bytes())).isTrue();
        resume.complete(null);
        assertThat(taken.join()).isTrue();
        Rig.exchange(client, server);

        assertThat(collector.messages)
                .containsExactly(message(1, SHORT), message(3, 2 * SHORT), message(4, 3 * SHORT), message(2, SHORT));
    }

    @ParameterizedTest
    @ValueSource(ints = {SHORT, Rig.PAYLOAD_BYTES - SHORT, LONG})
    void anotherThreadGoesPastIt(int length) {
        sendFromAThread(message(1, SHORT));
        CompletableFuture<Boolean> taken = hold(message(2, SHORT));
        sendFromAThread(message(3, length));
        resume.complete(null);
        assertThat(taken.join()).isTrue();
        sendFromAThread(message(4, SHORT));
        Rig.exchange(client, server);

        assertThat(collector.messages)
                .containsExactly(message(1, SHORT), message(3, length), message(2, SHORT), message(4, SHORT));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anEncoderThatThrowsLosesOnlyItsOwnMessage(boolean loopRunsMeanwhile) {
        sendFromAThread(message(1, SHORT));
        CompletableFuture<Boolean> taken = hold(message(2, SHORT));
        if (loopRunsMeanwhile) {
            Rig.exchange(client, server);
        }
        resume.completeExceptionally(new ArithmeticException("broken"));
        assertThatThrownBy(taken::join).hasRootCauseMessage("broken");
        sendFromAThread(message(3, SHORT));
        CompletableFuture<?> halfClose = client.session.ending().completeSending();
        Rig.exchange(client, server);

        assertThat(collector.messages).containsExactly(message(1, SHORT), message(3, SHORT));
        assertThat(halfClose).isCompleted();
    }

    @Test
    void theEndWaitsForIt() {
        CompletableFuture<Boolean> taken = hold(message(1, SHORT));
        CompletableFuture<?> halfClose = client.session.ending().completeSending();
        Rig.exchange(client, server);
        assertThat(collector.ended).isFalse();

        resume.complete(null);
        assertThat(taken.join()).isTrue();
        Rig.exchange(client, server);

        assertThat(collector.messages).containsExactly(message(1, SHORT));
        assertThat(collector.ended).isTrue();
        assertThat(collector.failure).isNull();
        assertThat(halfClose).isCompleted();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLooseMaxLengthCostsTrySendNoRoom(boolean onTheLoop) {
        Encoder<Integer> loose = new Encoder<>() {
            @Override
            public int maxLength(Integer number) {
                return Rig.PAYLOAD_BYTES - SHORT;
            }

            @Override
            public int encode(Integer number, MutableDirectBuffer out, int offset) {
                out.putBytes(offset, message(number, SHORT));
                return SHORT;
            }
        };
        Supplier<Integer> fill = () -> {
            int count = 0;
            while (count < 64 * 1024 && stream.trySend(count, loose)) {
                count++;
            }
            return count;
        };

        int taken = onTheLoop
                ? fill.get()
                : CompletableFuture.supplyAsync(fill, threads).join();

        assertThat(taken * (SHORT + Integer.BYTES)).isBetween(56 * 1024, 65 * 1024);
        Rig.exchange(client, server);
        assertThat(collector.messages)
                .containsExactlyElementsOf(IntStream.range(0, taken)
                        .mapToObj(number -> message(number, SHORT))
                        .toList());
    }

    @ParameterizedTest
    @ValueSource(ints = {SHORT, LONG})
    void anEncoderThatSendsIsToldNotTo(int length) {
        Encoder<byte[]> nesting = inHalves(() -> stream.trySend(message(2, SHORT), Codecs.bytes()));

        assertThatThrownBy(fromAThread(message(1, length), nesting)::join)
                .hasRootCauseMessage("an encoder tried to send a message. Send before or after encoding.");

        sendFromAThread(message(3, SHORT));
        Rig.exchange(client, server);
        assertThat(collector.messages).containsExactly(message(3, SHORT));
    }

    @Test
    void aRingsFullFramesWaitThereForCreditAndNeedNoOtherBuffer() {
        int first = 100;
        int count = 1000;
        CompletableFuture.runAsync(() -> sendNumbers(0, first), oneThread).join();
        Rig.exchange(client, server);

        CompletableFuture.runAsync(() -> sendNumbers(first, count), oneThread).join();
        client.settle();

        assertThat(stream.heldBytes()).isGreaterThan(8L * Rig.PAYLOAD_BYTES);
        assertThat(stream.heldShareBytes()).isZero();
        Rig.exchange(client, server);
        assertThat(collector.messages)
                .containsExactlyElementsOf(
                        IntStream.range(0, count).mapToObj(i -> message(i, 8)).toList());
    }

    private void sendNumbers(int from, int to) {
        IntStream.range(from, to)
                .forEach(i -> assertThat(stream.trySend(message(i, 8), Codecs.bytes()))
                        .isTrue());
    }
}
