package io.verbflux.contract.memory;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.contents;
import static io.verbflux.contract.Regions.emptyOnClient;
import static io.verbflux.contract.Regions.grant;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.onClient;
import static io.verbflux.contract.Regions.onServer;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Access.ATOMIC;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Access.WRITE;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.verbflux.Grant;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Failures;
import io.verbflux.contract.Features;
import io.verbflux.contract.Needs;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Feature;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.io.ByteArrayOutputStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

/** READ, WRITE and atomics that succeed. */
class TransferTest {
    @ContractTest(Coverage.DEVICES)
    void atDepth0AWriteStillCompletesOnlyOnceItIsPlaced(Testbed bed) {
        Pair pair = bed.pair(server -> server.initiatorDepth(0), client -> client.initiatorDepth(0));
        byte[] bytes = random(MIB);
        MemoryRegion source = onClient(bed, bytes);
        MemoryRegion target = onServer(bed, new byte[MIB]);
        Grant grant = grant(pair.server(), target, WRITE);

        Await.completion(pair.client().write(source, grant.remote()));
        assertSame(contents(target), bytes);

        Await.completion(grant.revoke());
        assertFails(pair.client().write(source.slice(0, 8), grant.remote()), Features.refusal());
    }

    @ContractTest(Coverage.DEVICES)
    void everyOperationWorksAtDepth1(Testbed bed) {
        exerciseAtDepth(bed, 1);
    }

    @ContractTest
    void everyOperationWorksAtDepth2(Testbed bed) {
        exerciseAtDepth(bed, 2);
    }

    @ContractTest(Coverage.DEVICES)
    void everyOperationWorksAtDepth16(Testbed bed) {
        exerciseAtDepth(bed, 16);
    }

    @TestbedTest
    void everyOperationWorksWithoutWindows(Testbed bed) {
        EmbeddedSettings.set("windows", 0);
        exerciseAtDepth(bed, 16);
    }

    @TestbedTest
    void transfersAreSplitAtTheDevicesLimit(Testbed bed) {
        EmbeddedSettings.set("max_message_bytes", 5000);
        exerciseAtDepth(bed, 16);
    }

    /** All at once, so that they queue. The embedded device fails a connection that exceeds its depth. */
    private static void exerciseAtDepth(Testbed bed, int depth) {
        Pair pair = bed.pair(server -> server, client -> client.initiatorDepth(depth));
        RdmaConnection client = pair.client();
        byte[] data = random(scaled(3 * MIB, MIB) + 12_345);
        RemoteRegion source = offer(bed, pair, data, READ);
        MemoryRegion inbox = onServer(bed, new byte[data.length]);
        RemoteRegion target = grant(pair.server(), inbox, WRITE).remote();
        RemoteRegion counter = offer(bed, pair, new byte[8], Features.allRights());
        int additions = Features.has(Feature.ATOMICS) ? 50 : 0;
        MemoryRegion copy = emptyOnClient(bed, data.length);
        long[] offsets =
                new SplittableRandom(1).longs(100, 0, data.length - 300).toArray();
        MemoryRegion blocks = emptyOnClient(bed, 100 * 300);

        var whole = client.read(source, bytes()).toFuture();
        var chunks = client.readChunks(source, 100_000, bytes()).collectList().toFuture();
        var olds = Flux.range(0, additions)
                .flatMap(i -> client.fetchAndAdd(counter, 0, 1))
                .collectList()
                .toFuture();
        Await.completion(Mono.when(
                client.readInto(source, copy),
                client.readInto(source, offsets, 300, blocks),
                client.write(onClient(bed, data), target)));

        assertThat(client.negotiated().initiatorDepth()).isEqualTo(depth);
        assertSame(Await.result(whole), data);
        assertSame(join(Await.result(chunks)), data);
        assertSame(contents(copy), data);
        assertSame(contents(inbox), data);
        assertSame(
                contents(blocks),
                join(Arrays.stream(offsets)
                        .mapToObj(at -> Arrays.copyOfRange(data, (int) at, (int) at + 300))
                        .toList()));
        assertThat(Await.result(olds))
                .isEqualTo(LongStream.range(0, additions).boxed().toList());
    }

    private static byte[] join(List<byte[]> parts) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        parts.forEach(joined::writeBytes);
        return joined.toByteArray();
    }

    @ContractTest
    void aServerReadsASliceThatItsClientSent(Testbed bed) {
        Pair pair = bed.pair();
        byte[] data = random(10_000);
        RemoteRegion granted = grant(pair.client(), onClient(bed, data).slice(1001, 5000), READ)
                .remote();

        Await.completion(pair.client().send(Mono.just(granted), RemoteRegion.codec()));
        RemoteRegion received = pair.server().receive(RemoteRegion.codec()).blockFirst(LIMIT);

        assertThat(received).isEqualTo(granted);
        assertSame(
                pair.server().read(received.slice(7, 100), bytes()).block(LIMIT), Arrays.copyOfRange(data, 1008, 1108));
    }

    @ContractTest
    void aTransferTouchesOnlyTheStartOfALargerTarget(Testbed bed) {
        Pair pair = bed.pair();
        MemoryRegion theirs = onServer(bed, new byte[] {1, 2, 3, 4, 5, 6});
        MemoryRegion ours = onClient(bed, new byte[] {11, 12, 13, 14, 15, 16});
        RemoteRegion remote = grant(pair.server(), theirs, READ, WRITE).remote();

        Await.completion(pair.client().readInto(remote.slice(0, 2), ours.slice(1, 4)));
        Await.completion(pair.client().write(ours.slice(4, 2), remote.slice(2, 4)));

        assertThat(contents(ours)).containsExactly(11, 1, 2, 14, 15, 16);
        assertThat(contents(theirs)).containsExactly(1, 2, 15, 16, 5, 6);
    }

    @ContractTest(Coverage.ONCE)
    void emptyRangesSucceed(Testbed bed) {
        Pair pair = bed.pair();
        RdmaConnection client = pair.client();
        RemoteRegion empty = offer(bed, pair, random(8), READ, WRITE).slice(8, 0);
        MemoryRegion nothing = emptyOnClient(bed, 8).slice(0, 0);

        assertThat(client.read(empty, bytes()).block(LIMIT)).isEmpty();
        StepVerifier.create(client.readChunks(empty, 10, bytes()), 0).verifyComplete();
        Await.completion(client.readInto(empty, nothing));
        Await.completion(client.readInto(empty, new long[0], 8, nothing));
        Await.completion(client.write(nothing, empty));
    }

    @ContractTest
    @Needs(Feature.ATOMICS)
    void compareAndSwapStoresOnlyOverTheExpectedValue(Testbed bed) {
        Pair pair = bed.pair();
        MemoryRegion words = onServer(bed, new byte[16]);
        words.buffer().putLongVolatile(8, 1L << 40);
        RemoteRegion remote = grant(pair.server(), words, ATOMIC).remote();

        assertThat(pair.client().compareAndSwap(remote, 8, 5, 6).block(LIMIT)).isEqualTo(1L << 40);
        assertThat(pair.client().compareAndSwap(remote, 8, 1L << 40, -7).block(LIMIT))
                .isEqualTo(1L << 40);
        assertThat(pair.client().fetchAndAdd(remote, 8, -3).block(LIMIT)).isEqualTo(-7);

        assertThat(words.buffer().getLongVolatile(8)).isEqualTo(-10);
        assertThat(words.buffer().getLongVolatile(0)).isZero();
    }

    @ContractTest
    @Needs(Feature.ATOMICS)
    void atomicsOfSeveralConnectionsExcludeOneAnother(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        MemoryRegion counter = onServer(bed, new byte[8]);
        int each = scaled(2000, 100);
        List<Flux<Long>> adders = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            RdmaConnection client = bed.connect(acceptor.bound());
            RemoteRegion remote = grant(acceptor.next(), counter, ATOMIC).remote();
            adders.add(Flux.range(0, each).flatMap(unused -> client.fetchAndAdd(remote, 0, 1)));
        }

        assertThat(Flux.merge(adders).collectSortedList().block(LIMIT))
                .isEqualTo(LongStream.range(0, 3L * each).boxed().toList());
    }

    @ContractTest
    void aMessageAfterAWriteIsSeenAfterItsBytes(Testbed bed) {
        Pair pair = bed.pair();
        int rounds = scaled(200, 20);
        int size = 20_000;
        MemoryRegion theirs = onServer(bed, new byte[rounds * size]);
        MemoryRegion ours = onClient(bed, random(size));
        RemoteRegion remote = grant(pair.server(), theirs, WRITE).remote();
        var seen = pair.server()
                .receive(int64())
                .map(at -> contents(theirs.slice(at, size)))
                .take(rounds)
                .collectList()
                .toFuture();

        Await.completion(pair.client()
                .send(
                        Flux.range(0, rounds)
                                .map(i -> (long) i * size)
                                .flatMap(at -> pair.client()
                                        .write(ours, remote.slice(at, size))
                                        .thenReturn(at)),
                        int64()));

        assertThat(Await.result(seen)).hasSize(rounds).allSatisfy(bytes -> assertSame(bytes, contents(ours)));
    }

    @ContractTest
    void waitingReadsHoldUpNoMessage(Testbed bed) {
        Pair pair = bed.narrowPair();
        RemoteRegion remote = offer(bed, pair, random(8), READ);
        int blocks = scaled(10_000_000, 500_000);
        MemoryRegion target = emptyOnClient(bed, blocks);
        CompletableFuture<Void> reads =
                pair.client().readInto(remote, new long[blocks], 1, target).toFuture();
        Await.until("the reads have begun", () -> target.buffer().getByteVolatile(0) != 0);

        Await.completion(pair.client().send(Mono.just("overtakes"), utf8()));

        assertThat(pair.server().receive(utf8()).blockFirst(LIMIT)).isEqualTo("overtakes");
        assertThat(reads).isNotDone();
        reads.cancel(false);
        Regions.awaitIdle(target);
        assertThat(target.buffer().getByte(blocks - 1))
                .as("the last block of a cancelled read")
                .isZero();
    }

    @ContractTest
    void chunksAreReadOnlyOnDemandAndAStalledStreamHoldsUpNothing(Testbed bed) {
        Pair pair = bed.narrowPair();
        MemoryRegion table = onServer(bed, new byte[] {1, 1, 2, 2, 3});
        RemoteRegion remote = grant(pair.server(), table, READ).remote();

        StepVerifier.create(pair.client().readChunks(remote, 2, bytes()).map(Arrays::toString), 1)
                .expectNext("[1, 1]")
                .then(() -> {
                    assertThat(pair.client().read(remote, bytes()).block(LIMIT)).hasSize(5);
                    table.buffer().putByte(2, (byte) 9);
                })
                .thenRequest(2)
                .expectNext("[9, 2]", "[3]")
                .verifyComplete();
    }

    @ContractTest(Coverage.ONCE)
    void aDecoderThatThrowsFailsItsReadAlone(Testbed bed) {
        Pair pair = bed.pair();
        RemoteRegion remote = offer(bed, pair, random(1000), READ);
        AtomicInteger calls = new AtomicInteger();

        Failures.assertFails(
                pair.client().readChunks(remote, 10, (in, offset, length) -> {
                    throw new ArithmeticException("call " + calls.incrementAndGet());
                }),
                ArithmeticException.class,
                "call 1");

        assertThat(calls).hasValue(1);
        assertSame(pair.client().read(remote, bytes()).block(LIMIT), random(1000));
    }

    @ContractTest(Coverage.DEVICES)
    void transfersFinishWhileTheTargetsLoopIsBlocked(Testbed bed) {
        Pair pair = bed.pair();
        RdmaConnection client = pair.client();
        byte[] data = random(scaled(4 * MIB, MIB / 4));
        RemoteRegion remote = offer(bed, pair, new byte[data.length], Features.allRights());
        CompletableFuture<Void> blocked = new CompletableFuture<>();
        CompletableFuture<Void> release = new CompletableFuture<>();
        bed.own(pair.server().receive(utf8()).subscribe(message -> {
            blocked.complete(null);
            release.join();
        }));
        try {
            bed.own(client.send(Mono.just("block"), utf8()).subscribe());
            Await.result(blocked);

            if (Features.has(Feature.ATOMICS)) {
                assertThat(client.fetchAndAdd(remote, 0, 1).block(LIMIT)).isZero();
            }
            Await.completion(client.write(onClient(bed, data), remote));
            assertSame(client.read(remote, bytes()).block(LIMIT), data);
        } finally {
            release.complete(null);
        }
    }

    @ContractTest(Coverage.ONCE)
    void aScatteredReadAllocatesNothingForABlock(Testbed bed) {
        Pair pair = bed.pair();
        int blocks = scaled(100_000, 4000);
        RemoteRegion remote = offer(bed, pair, random(4096), READ);
        MemoryRegion target = emptyOnClient(bed, 8L * blocks);
        long[] offsets = new SplittableRandom(1).longs(blocks, 0, 4088).toArray();
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Mono<Long> onLoop = Mono.fromSupplier(threads::getCurrentThreadAllocatedBytes);
        Mono<Long> allocated = pair.client()
                .readInto(remote, new long[100], 8, target)
                .then(onLoop)
                .flatMap(before -> pair.client()
                        .readInto(remote, offsets, 8, target)
                        .then(onLoop)
                        .map(after -> after - before));
        allocated.block(LIMIT);

        assertThat(allocated.block(LIMIT))
                .as("bytes allocated on the loop, where an object takes 16")
                .isLessThan(2L * blocks);
    }
}
