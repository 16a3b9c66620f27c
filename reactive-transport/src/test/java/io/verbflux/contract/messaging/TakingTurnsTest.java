package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.MixedSizes;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Access;
import io.verbflux.core.Codec;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Whatever shares a connection takes turns. */
class TakingTurnsTest {
    private static final int LONG_BYTES = scaled(MIB, MIB / 4);

    /** How many times the bytes of the one side the other may move. A side that is starved gets a fiftieth. */
    private static final int LARGEST_RATIO = 8;

    @ContractTest
    void longMessagesFromTheReaderTakeTurnsWithItsReads(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        assertMessagesAndReadsTakeTurns(bed, pair, pair.client(), pair.server());
    }

    @ContractTest
    void longMessagesToTheReaderTakeTurnsWithItsReads(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        assertMessagesAndReadsTakeTurns(bed, pair, pair.server(), pair.client());
    }

    @ContractTest
    void trySendGetsATurnBesideAnEndlessSendOfLongMessages(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        Codec<Long> codec = new MixedSizes(number -> number < 0 ? 64 : LONG_BYTES);
        AtomicLong longArrived = new AtomicLong();
        AtomicLong shortArrived = new AtomicLong();
        bed.own(pair.server()
                .receive(codec)
                // Slower than the publisher, so that the stream never runs empty.
                .delayElements(Duration.ofMillis(1))
                .subscribe(number -> (number < 0 ? shortArrived : longArrived).incrementAndGet(), error -> {}));
        Flood flood = Flood.of(pair.client(), codec);
        Await.until("long messages flow", () -> longArrived.get() > 10);

        for (int i = 1; i <= scaled(20, 5); i++) {
            long expected = i;
            Await.until("trySend takes a message", () -> pair.client().trySend(-1L, codec));
            Await.until("that message arrives", () -> shortArrived.get() == expected);
        }

        assertThat(flood.outcome()).isNotDone();
    }

    @ContractTest(Coverage.ONCE)
    void aSlowPublisherOfShortValuesLetsTheLoopsOtherWorkGoOn(Testbed bed) {
        Testbed.Pair pair = bed.pair();
        bed.own(pair.server().receive(int64()).subscribe(null, error -> {}));
        SlowValues slow = new SlowValues(pair.client());

        Await.completion(pair.client().send(slow.values(), int64()));

        slow.assertTurnsWereShort();
    }

    @ContractTest(Coverage.ONCE)
    void aSlowPublisherOfACallLetsTheLoopsOtherWorkGoOn(Testbed bed) {
        Route<Long, Long> count = Route.of("count", int64(), int64());
        Testbed.Pair pair =
                bed.pair(server -> server.onChannel(count, in -> in.count().flux()), client -> client);
        SlowValues slow = new SlowValues(pair.client());

        assertThat(Await.values(pair.client().channel(count, slow.values()))).containsExactly(SlowValues.COUNT);

        slow.assertTurnsWereShort();
    }

    @ContractTest(Coverage.ONCE)
    void aSlowPublisherOfShortRepliesLetsLongOnesPass(Testbed bed) {
        Route<Long, Long> slow = Route.of("slow", int64(), int64());
        Route<Long, Long> large = Route.of("large", int64(), padded(100_000));
        RdmaConnection client = bed.connect(bed.client(bed.bind(bed.server()
                .onStream(slow, id -> Messages.endless().doOnNext(number -> Await.spin(Duration.ofNanos(20_000))))
                .onStream(large, count -> numbers(count)))));
        AtomicLong latest = new AtomicLong();
        bed.own(client.stream(slow, 0L).subscribe(latest::set, error -> {}));
        Await.until("the slow stream runs", () -> latest.get() > 0);

        Messages.assertNumbers(client.stream(large, 10L), 10);
    }

    /** Gives the loop a task now and then, and notes how many values come before that has run. */
    private static final class SlowValues {
        static final long COUNT = 3000;

        private final RdmaConnection connection;
        private final AtomicLong emitted = new AtomicLong();
        private final Queue<Long> valuesWaitedFor = new ConcurrentLinkedQueue<>();

        SlowValues(RdmaConnection connection) {
            this.connection = connection;
        }

        Flux<Long> values() {
            return numbers(COUNT).doOnNext(number -> {
                emitted.set(number);
                Await.spin(Duration.ofNanos(100_000));
                if (number % 500 == 250) {
                    connection
                            .send(Mono.error(new IllegalStateException()), int64())
                            .subscribe(null, error -> valuesWaitedFor.add(emitted.get() - number));
                }
            });
        }

        void assertTurnsWereShort() {
            assertThat(valuesWaitedFor).hasSize(6).allMatch(values -> values <= 200);
        }
    }

    private static void assertMessagesAndReadsTakeTurns(
            Testbed bed, Testbed.Pair pair, RdmaConnection from, RdmaConnection to) {
        RemoteRegion remote = Regions.offer(bed, pair, new byte[LONG_BYTES], Access.READ);
        MemoryRegion target = Regions.emptyOnClient(bed, LONG_BYTES);
        Codec<Long> codec = padded(LONG_BYTES);
        int mostOfEach = 100_000;
        AtomicLong reads = new AtomicLong();
        AtomicLong messages = new AtomicLong();
        bed.own(Flux.range(0, mostOfEach)
                .flatMap(i -> pair.client().readInto(remote, target).thenReturn(i), 64)
                .subscribe(i -> reads.incrementAndGet(), error -> {}));
        bed.own(to.receive(codec).subscribe(number -> messages.incrementAndGet(), error -> {}));
        bed.own(from.send(numbers(mostOfEach), codec).subscribe(null, error -> {}));

        // A thread that the system does not run for a while skews a round. Starvation shows in every round.
        double bestRatio = Double.POSITIVE_INFINITY;
        String counts = "";
        for (int round = 0; round < 8 && (round < 2 || bestRatio > LARGEST_RATIO); round++) {
            long readsBefore = reads.get();
            long messagesBefore = messages.get();
            Await.until(
                    "the connection has carried a round",
                    () -> reads.get() - readsBefore + messages.get() - messagesBefore >= scaled(400, 60));
            long read = reads.get() - readsBefore;
            long delivered = messages.get() - messagesBefore;
            counts += " " + delivered + ":" + read;
            // In the first round, one side has a head start.
            if (round > 0) {
                bestRatio = Math.min(bestRatio, (double) Math.max(read, delivered) / Math.min(read, delivered));
            }
        }

        assertThat(bestRatio)
                .as("the most even ratio of messages to READs of the same length, of%s", counts)
                .isLessThanOrEqualTo(LARGEST_RATIO);
    }
}
