package io.verbflux.contract.budget;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.onServer;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Codecs.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.Decoder;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.agrona.DirectBuffer;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The chunks of {@code read} and {@code readChunks} that are put together on the heap count against the budget. */
class LongReadsTest {
    private static final int BUDGET_BYTES = 8 * MIB;
    private static final int SHARE_BYTES = BUDGET_BYTES / 4;
    private static final Duration SHORT_TIMEOUT = Duration.ofMillis(scaled(1000, 2500));
    private static final Decoder<Integer> LENGTH = (in, offset, length) -> length;

    @TestbedTest(Coverage.ONCE)
    void connectionsThatReadMoreThanTheHeapAtOnceAllFinish(Testbed bed) {
        readInChild(bed, 64, 40, 4);
    }

    @TestbedTest(Coverage.ONCE)
    @Tag("slow")
    void threeHundredConnectionsThatReadUpTo16MiBAtOnceAllFinish(Testbed bed) {
        readInChild(bed, 256, 300, 16);
    }

    private static void readInChild(Testbed bed, int heapMib, int connections, int longestMib) {
        int port = Regions.serve(bed, bed.server(), onServer(bed, new byte[longestMib * MIB]), READ);
        List<String> flags = List.of(ChildJvm.ADD_OPENS, "-XX:+ExitOnOutOfMemoryError", "-Xmx" + heapMib + "m");
        bed.own(ChildJvm.start(List.of(), flags, Readers.class, bed.variant().name(), "" + port, "" + connections))
                .awaitSuccess();
    }

    static final class Readers {
        public static void main(String[] arguments) {
            try (Testbed bed = new Testbed(Variant.valueOf(arguments[0]))) {
                int count = Integer.parseInt(arguments[2]);
                List<Mono<Integer>> reads = Stream.iterate(0, number -> number + 1)
                        .limit(count)
                        .map(number -> {
                            RdmaConnection connection = bed.connect(bed.client(Integer.parseInt(arguments[1])));
                            RemoteRegion remote = grantOf(connection);
                            return connection.read(remote.slice(0, MIB + (long) number * MIB % remote.size()), LENGTH);
                        })
                        .toList();
                assertThat(Flux.merge(Flux.fromIterable(reads), count).count().block(LIMIT))
                        .isEqualTo(count);
            }
        }
    }

    @TestbedTest(Coverage.ONCE)
    void readsLongerThanTheWholeBudgetFinishBesideLongMessages(Testbed bed) {
        Pair pair = pairOn(bed, smallRuntime(bed));
        byte[] contents = random(BUDGET_BYTES + MIB);
        RemoteRegion remote = offer(bed, pair, contents, READ);
        CompletableFuture<Void> sent =
                pair.server().send(numbers(20), padded(MIB)).toFuture();

        // Each read starts while later messages hold the share.
        Flux<byte[]> reads = pair.client()
                .receive(padded(MIB))
                .take(20)
                .concatMap(number -> pair.client().read(remote, bytes()), 0);

        assertThat(reads.doOnNext(read -> assertSame(read, contents)).count().block(LIMIT))
                .isEqualTo(20);
        Await.result(sent);
    }

    @TestbedTest(Coverage.ONCE)
    void neitherAStalledNorAnEndlessReadChunksKeepsTheShare(Testbed bed) {
        RdmaRuntime runtime = smallRuntime(bed);
        Pair busy = pairOn(bed, runtime);
        Pair other = pairOn(bed, runtime);
        RemoteRegion many = offer(bed, busy, new byte[4 * SHARE_BYTES], READ);
        AtomicInteger chunks = new AtomicInteger();
        Flux<Integer> read = busy.client().readChunks(many, SHARE_BYTES, LENGTH);
        bed.own(read.doOnNext(length -> chunks.incrementAndGet())
                .concatMap(length -> Mono.never(), 0)
                .subscribe(null, ended -> {}));
        Await.until("the stalled subscriber has a chunk", () -> chunks.get() == 1);
        Mono<Integer> another = other.client().read(offer(bed, other, new byte[SHARE_BYTES], READ), LENGTH);

        assertThat(another.block(LIMIT)).isEqualTo(SHARE_BYTES);
        Flux<Integer> flood = Flux.merge(read.repeat(10_000), read.repeat(10_000));
        CompletableFuture<Long> beside =
                flood.takeUntilOther(another.repeat(3).last()).count().toFuture();
        assertThat(Await.result(beside)).isLessThan(10_000);
    }

    @TestbedTest(Coverage.ONCE)
    void aFrozenOwnerHoldsUpOnlyLongChunksAndOnlyUntilItsConnectionEnds(Testbed bed) {
        RdmaRuntime runtime = smallRuntime(bed);
        ChildJvm owner = bed.own(ChildJvm.start(Owner.class));
        Mono<Integer> wholeShare = readOfWholeShare(bed, runtime, owner);
        Pair healthy = pairOn(bed, runtime);
        Pair leaving = pairOn(bed, runtime);
        RemoteRegion remote = offer(bed, healthy, new byte[SHARE_BYTES], READ);
        Mono<Integer> longRead = healthy.client().read(remote, LENGTH);
        owner.freeze();
        CompletableFuture<Integer> stuck = wholeShare.toFuture();

        CompletableFuture<Integer> cancelled = longRead.toFuture();
        CompletableFuture<Integer> lost = leaving.client()
                .read(offer(bed, leaving, new byte[MIB], READ), LENGTH)
                .toFuture();
        Await.stays("long reads wait", () -> !cancelled.isDone() && !lost.isDone());
        cancelled.cancel(false);
        leaving.client().dispose();
        Await.failure(lost);
        assertThat(healthy.client().readChunks(remote, 64 << 10, LENGTH).count().block(LIMIT))
                .isEqualTo(32);
        CompletableFuture<Integer> waiting = longRead.toFuture();
        CompletableFuture<Void> sent =
                healthy.server().send(numbers(10), padded(60_000)).toFuture();
        assertNumbers(healthy.client().receive(padded(60_000)).take(10), 10);
        Await.result(sent);
        assertThat(waiting).isNotDone();

        owner.dispose();

        Await.failure(stuck);
        assertThat(Await.result(waiting)).isEqualTo(SHARE_BYTES);
    }

    @TestbedTest(Coverage.ONCE)
    void aGracefulEndWaitsForMemoryThatAnotherConnectionHolds(Testbed bed) {
        RdmaRuntime runtime = smallRuntime(bed);
        ChildJvm owner = bed.own(ChildJvm.start(Owner.class));
        Mono<Integer> wholeShare = readOfWholeShare(bed, runtime, owner);
        Pair reading = pairOn(bed, runtime, SHORT_TIMEOUT);
        Pair receiving = pairOn(bed, runtime, SHORT_TIMEOUT);
        RemoteRegion remote = offer(bed, reading, new byte[MIB], READ);
        owner.freeze();
        CompletableFuture<Integer> stuck = wholeShare.toFuture();
        CompletableFuture<Integer> read = reading.client().read(remote, LENGTH).toFuture();
        CompletableFuture<Integer> received =
                receiving.client().receive(LENGTH).last().toFuture();
        assertThat(receiving.server().trySend(new byte[3 * MIB], bytes())).isTrue();

        CompletableFuture<Void> ends = Mono.when(
                        reading.client().disposeGracefully(Duration.ZERO),
                        receiving.server().disposeGracefully(Duration.ZERO))
                .toFuture();

        assertThatExceptionOfType(TimeoutException.class)
                .isThrownBy(() -> ends.get(2 * SHORT_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS));
        owner.dispose();
        Await.failure(stuck);
        assertThat(Await.result(read)).isEqualTo(MIB);
        assertThat(Await.result(received)).isEqualTo(3 * MIB);
        Await.result(ends);
    }

    /** It has run once, so that it takes the memory as soon as it runs again. */
    private static Mono<Integer> readOfWholeShare(Testbed bed, RdmaRuntime runtime, ChildJvm owner) {
        RdmaConnection connection = bed.connect(bed.client(Integer.parseInt(owner.awaitLine("port ")))
                .runOn(runtime)
                .peerTimeout(LIMIT.multipliedBy(4)));
        Mono<Integer> read = connection.read(grantOf(connection), LENGTH);
        read.block(LIMIT);
        return read;
    }

    static final class Owner {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.RC);
            System.out.println("port "
                    + Regions.serve(
                            bed,
                            bed.server().peerTimeout(LIMIT.multipliedBy(4)),
                            onServer(bed, new byte[SHARE_BYTES]),
                            READ));
            ChildJvm.awaitEndOfParent();
        }
    }

    @TestbedTest(Coverage.ONCE)
    void noViewIsAllocatedForAChunk(Testbed bed) {
        Pair pair = bed.pair();
        RemoteRegion remote = offer(bed, pair, new byte[4 * MIB], READ);
        Set<DirectBuffer> views = Collections.newSetFromMap(new IdentityHashMap<>());

        Await.completion(pair.client()
                .readChunks(remote, MIB, (in, offset, length) -> views.add(in))
                .repeat(2)
                .then());

        assertThat(views.size()).isOne();
    }

    private static RdmaRuntime smallRuntime(Testbed bed) {
        return bed.runtime(options -> options.maxBufferedBytes(BUDGET_BYTES));
    }

    private static Pair pairOn(Testbed bed, RdmaRuntime runtime) {
        return bed.pair(server -> server, client -> client.runOn(runtime));
    }

    private static Pair pairOn(Testbed bed, RdmaRuntime runtime, Duration peerTimeout) {
        return bed.pair(
                server -> server.peerTimeout(peerTimeout),
                client -> client.runOn(runtime).peerTimeout(peerTimeout));
    }

    private static RemoteRegion grantOf(RdmaConnection connection) {
        return connection.receive(RemoteRegion.codec()).blockFirst(LIMIT);
    }
}
