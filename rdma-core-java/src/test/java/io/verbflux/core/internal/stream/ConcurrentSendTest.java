package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Real threads feed one stream, whose loop pumps only when it is woken. */
@Timeout(120)
class ConcurrentSendTest {
    private static final int THREADS = 3;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Rig client = new Rig(true);
    private final Rig server = new Rig(false);
    private final SendStream stream = client.session.sendStream(0);
    private final Collector collector = server.subscribe(new Collector(Long.MAX_VALUE));

    @BeforeEach
    void connect() {
        Rig.connect(client, server);
    }

    @AfterEach
    void stopThreads() {
        threads.shutdownNow();
    }

    /** Every 50th is long enough for fragments. */
    private static byte[] message(int sender, int number) {
        ByteBuffer bytes = ByteBuffer.allocate(8 + (number % 50 == 0 ? 200 + number % 700 : number % 23));
        bytes.putInt(sender).putInt(number);
        while (bytes.hasRemaining()) {
            bytes.put((byte) (sender + number));
        }
        return bytes.array();
    }

    private static void pause() {
        LockSupport.parkNanos(1000);
        if (Thread.currentThread().isInterrupted()) {
            throw new AssertionError("interrupted while waiting");
        }
    }

    private void loopUntil(BooleanSupplier done) {
        for (boolean last = false; !last; pause()) {
            last = done.getAsBoolean();
            Rig.exchange(client, server);
        }
    }

    /** Checks that each sender's messages are whole and in order, and returns how many it has. */
    private int[] countBySender(int senders) {
        int[] counts = new int[senders];
        for (byte[] message : collector.messages) {
            int sender = ByteBuffer.wrap(message).getInt();
            assertThat(message).isEqualTo(message(sender, counts[sender]++));
        }
        return counts;
    }

    @Test
    void sendsFromOtherThreadsAndFromTheLoopAllArriveInTheirOrder() {
        int count = 40_000;
        List<Publisher> publishers = new ArrayList<>();
        for (int sender = 0; sender <= THREADS; sender++) {
            publishers.add(new Publisher(sender, count, sender == THREADS));
        }
        loopUntil(() -> publishers.stream().allMatch(publisher -> publisher.result.isDone()));
        publishers.forEach(publisher -> assertThat(publisher.result).isCompletedWithValue(null));
        assertThat(countBySender(THREADS + 1)).containsOnly(count);
    }

    @Test
    void aThreadThatTakesOverFromTheLoopDoesNotOvertakeItOrFallBehind() {
        int count = 2_000;
        for (int number = 0; number < count; number++) {
            byte[] message = message(0, number);
            boolean taken = number % 3 == 0
                    ? CompletableFuture.supplyAsync(() -> stream.trySend(message, Codecs.bytes()), threads)
                            .join()
                    : stream.trySend(message, Codecs.bytes());
            assertThat(taken).isTrue();
            if (number % 100 == 99) {
                Rig.exchange(client, server);
            }
        }
        assertThat(countBySender(1)).containsExactly(count);
    }

    @RepeatedTest(20)
    void exactlyWhatTrySendTookPrecedesAnEndThatRacesWithIt() {
        AtomicInteger running = new AtomicInteger(THREADS);
        int[] taken = new int[THREADS];
        for (int i = 0; i < THREADS; i++) {
            int sender = i;
            threads.execute(() -> {
                while (!client.session.ending().isHalfClosed() && taken[sender] < 100_000) {
                    if (stream.trySend(message(sender, taken[sender]), Codecs.bytes())) {
                        taken[sender]++;
                    } else {
                        pause();
                    }
                }
                running.decrementAndGet();
            });
        }
        loopUntil(() -> collector.messages.size() > 1000);
        var halfClose = client.session.ending().completeSending();
        loopUntil(() -> running.get() == 0 && halfClose.isDone());
        assertThat(countBySender(THREADS)).isEqualTo(taken);
        assertThat(collector.ended).isTrue();
    }

    private final class Publisher implements ValueSource {
        final CompletableFuture<Throwable> result = new CompletableFuture<>();
        private final SendDemand send = stream.newSend(this);
        private final Semaphore demand = new Semaphore(0);
        private final int sender;
        private final int count;
        private final boolean onLoop;
        private int emitted;

        Publisher(int sender, int count, boolean onLoop) {
            this.sender = sender;
            this.count = count;
            this.onLoop = onLoop;
            send.open();
            send.requestFirst();
            if (!onLoop) {
                threads.execute(this::emitAll);
            }
        }

        private void emitAll() {
            try {
                while (emitted < count) {
                    demand.acquire();
                    emit();
                }
            } catch (InterruptedException | RuntimeException e) {
                result.complete(e);
            }
        }

        private void emit() {
            send.offer(message(sender, emitted++), Codecs.bytes());
            if (emitted == count) {
                send.complete();
            }
        }

        @Override
        public void request(long more) {
            demand.release((int) more);
            for (long i = 0; onLoop && i < more && emitted < count; i++) {
                emit();
            }
        }

        @Override
        public void onEnd(Throwable failure) {
            result.complete(failure);
        }
    }
}
