package io.verbflux.contract.memory;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.awaitIdle;
import static io.verbflux.contract.Regions.contents;
import static io.verbflux.contract.Regions.emptyOnClient;
import static io.verbflux.contract.Regions.grant;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.onClient;
import static io.verbflux.contract.Regions.onServer;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Access.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.sun.management.ThreadMXBean;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Features;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.TransferBatch;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class BatchTest {
    private static final int BYTES = 600_000;

    @ContractTest
    void rangesOfAnyLengthMoveBetweenAnyRegions(Testbed bed) {
        Pair pair = bed.pair();
        byte[][] data = {random(BYTES), random(BYTES + 1)};
        List<MemoryRegion> owned = List.of(onServer(bed, data[0]), onServer(bed, data[1]));
        List<MemoryRegion> local =
                List.of(emptyOnClient(bed, BYTES), emptyOnClient(bed, BYTES + 7).slice(7, BYTES));
        List<RemoteRegion> remote = owned.stream()
                .map(region -> grant(pair.server(), region, READ, WRITE).remote())
                .toList();
        byte[][] expected = new byte[2][BYTES];
        TransferBatch batch = TransferBatch.create();
        SplittableRandom dice = new SplittableRandom(1);
        for (int at = 0, length = 300_000; at + length <= BYTES; at += length, length = dice.nextInt(5000)) {
            int from = dice.nextInt(2);
            int to = dice.nextInt(2);
            batch.add(remote.get(from), BYTES - at - length, local.get(to), at, length);
            System.arraycopy(data[from], BYTES - at - length, expected[to], at, length);
        }

        Await.completion(pair.client().readInto(batch));

        assertSame(contents(local.get(0)), expected[0]);
        assertSame(contents(local.get(1)), expected[1]);

        List<byte[]> before = owned.stream().map(Regions::contents).toList();
        owned.forEach(region -> region.buffer().setMemory(BYTES - 300_000, 300_000, (byte) 0));
        Await.completion(pair.client().write(batch));

        assertThat(IntStream.range(0, 2).filter(i -> Arrays.equals(contents(owned.get(i)), before.get(i))))
                .as("the regions that got their first range back")
                .hasSize(1);
    }

    @ContractTest(Coverage.DEVICES)
    void shortRangesOfSeveralGrantsMoveAtTheDeepestDepth(Testbed bed) {
        Pair pair = bed.pair(server -> server, client -> client.initiatorDepth(128));
        byte[] data = random(100_000);
        MemoryRegion owned = onServer(bed, data);
        List<RemoteRegion> grants = Stream.generate(
                        () -> grant(pair.server(), owned, READ, WRITE).remote())
                .limit(2)
                .toList();
        MemoryRegion local = emptyOnClient(bed, data.length);
        TransferBatch batch = TransferBatch.create();
        SplittableRandom dice = new SplittableRandom(1);
        for (int end = data.length, length; end > 0; end -= length) {
            length = Math.min(end, 1 + dice.nextInt(dice.nextInt(20) == 0 ? 3000 : 200));
            batch.add(grants.get(dice.nextInt(2)), end - length, local, end - length, length);
        }

        Await.completion(pair.client().readInto(batch));
        assertSame(contents(local), data);
        owned.buffer().setMemory(0, data.length, (byte) 0);
        Await.completion(pair.client().write(batch));
        assertSame(contents(owned), data);
    }

    @ContractTest(Coverage.DEVICES)
    void aRefusedRangeAmongShortOnesFailsTheBatchAsRefused(Testbed bed) {
        Pair pair = bed.pair();
        RemoteRegion remote = offer(bed, pair, random(4096), READ);
        RemoteRegion beyond = RemoteRegion.of(remote.address() + remote.size(), remote.rkey(), 4096);
        MemoryRegion local = emptyOnClient(bed, 4096);
        TransferBatch batch = TransferBatch.create();
        for (int i = 0; i < 20; i++) {
            batch.add(i == 11 ? beyond : remote, 16L * i, local, 16L * i, 8);
        }

        assertFails(pair.client().readInto(batch), Features.refusal());
        awaitIdle(local);
    }

    @ContractTest(Coverage.DEVICES)
    void aScatterWriteTouchesItsRangesAlone(Testbed bed) {
        Pair pair = bed.pair();
        MemoryRegion target = onServer(bed, new byte[8]);
        RemoteRegion remote = grant(pair.server(), target, WRITE).remote();
        MemoryRegion source = onClient(bed, new byte[] {1, 2, 3, 4});

        Await.completion(pair.client().write(TransferBatch.create()));
        Await.completion(pair.client()
                .write(TransferBatch.create().add(remote, 6, source, 0, 2).add(remote, 1, source, 3, 1)));

        assertThat(contents(target)).containsExactly(0, 4, 0, 0, 0, 0, 1, 2);
    }

    @ContractTest(Coverage.DEVICES)
    void aMistakeInTheLastRangeMovesNoByte(Testbed bed) {
        Pair pair = bed.pair();
        RemoteRegion readable = offer(bed, pair, random(64), READ);
        RemoteRegion unreadable = offer(bed, pair, random(64), WRITE);
        MemoryRegion target = emptyOnClient(bed, 64);
        MemoryRegion closed = emptyOnClient(bed, 64);
        closed.close();
        MemoryRegion readOnly = Regions.own(
                bed, bed.clientRuntime().register(ByteBuffer.allocateDirect(64).asReadOnlyBuffer()));
        BiFunction<RemoteRegion, MemoryRegion, Mono<Void>> read = (remote, local) -> pair.client()
                .readInto(TransferBatch.create().add(readable, 0, target, 0, 32).add(remote, 0, local, 32, 32));

        assertFails(read.apply(unreadable, target), IllegalArgumentException.class, "READ", unreadable.toString());
        assertFails(read.apply(readable, closed), IllegalStateException.class, "closed");
        assertFails(read.apply(readable, readOnly), IllegalArgumentException.class, "read-only");
        assertFails(read.apply(readable, onServer(bed, random(64))), IllegalArgumentException.class, "RdmaRuntime");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> read.apply(readable.slice(0, 31), target))
                .withMessageContainingAll("remote", "32", "31");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> read.apply(readable, target.slice(0, 63)))
                .withMessageContainingAll("local", "32", "63");

        awaitIdle(target);
        assertThat(contents(target)).containsOnly(0);
        Await.completion(read.apply(readable, target));
    }

    @TestbedTest(Coverage.ONCE)
    void onlyNeighboursInOneGrantAndOneRegionMerge(Testbed bed) {
        Pair pair = bed.pair();
        MemoryRegion owned = onServer(bed, random(64));
        RemoteRegion first = grant(pair.server(), owned, READ).remote();
        RemoteRegion second = grant(pair.server(), owned, READ).remote();
        MemoryRegion target = emptyOnClient(bed, 64);
        TransferBatch batch = TransferBatch.create().add(first, 0, target, 0, 8);

        assertThat(batch.add(first.slice(8, 8), 0, target.slice(8, 8), 0, 8))
                .hasToString("a batch of 16 bytes in 1 range");
        assertThat(batch.add(second, 16, target, 16, 8).add(second, 24, target, 25, 8))
                .hasToString("a batch of 32 bytes in 3 ranges");
    }

    @ContractTest(Coverage.DEVICES)
    void anOperationKeepsTheRangesThatItWasSubscribedWith(Testbed bed) {
        Pair pair = bed.pair();
        byte[] data = random(100 * 4096);
        RemoteRegion remote = offer(bed, pair, data, READ);
        MemoryRegion target = emptyOnClient(bed, data.length);
        TransferBatch batch = TransferBatch.create();
        Mono<Void> read = pair.client().readInto(batch);

        Await.completion(Flux.range(0, 100).flatMap(i -> {
            (i % 2 == 0 ? batch.clear() : batch).add(remote, i * 4096L, target, i * 4096L, 4096);
            return read;
        }));

        assertSame(contents(target), data);
    }

    @TestbedTest(Coverage.ONCE)
    void aReusedBatchAllocatesNothingForARangeOrARegion(Testbed bed) {
        int ranges = 20_000;
        Pair pair = bed.pair();
        RemoteRegion remote = offer(bed, pair, random(4096), READ);
        MemoryRegion[] targets =
                Stream.generate(() -> emptyOnClient(bed, 4096)).limit(2000).toArray(MemoryRegion[]::new);
        TransferBatch batch = TransferBatch.create();
        Mono<Void> read = pair.client().readInto(batch).doFirst(() -> {
            batch.clear();
            for (int i = 0; i < ranges; i++) {
                batch.add(remote, i % 4000, targets[i % targets.length], i / targets.length * 8L, 8);
            }
        });
        Mono<Long> onLoop =
                Mono.fromSupplier(((ThreadMXBean) ManagementFactory.getThreadMXBean())::getCurrentThreadAllocatedBytes);
        Mono<Long> allocated =
                read.then(onLoop).flatMap(before -> read.then(onLoop).map(after -> after - before));
        allocated.block(LIMIT);

        assertThat(allocated.block(LIMIT))
                .as("bytes allocated on the loop, where an object takes 16")
                .isLessThan(8L * targets.length);
    }
}
