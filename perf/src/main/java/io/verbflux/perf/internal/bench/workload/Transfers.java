package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Fill;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * The same one-sided transfer again and again, with several in flight. All use one region on each side, as perftest's
 * do. Each run ends by checking the bytes.
 */
public final class Transfers implements Workload {
    private final Mono<Void> transfer;
    private final int blocks;
    private final int depth;
    private final Runnable check;

    private Transfers(Mono<Void> transfer, int blocks, int depth, Runnable check) {
        this.transfer = transfer;
        this.blocks = blocks;
        this.depth = depth;
        this.check = check;
    }

    /** Reads a region of the server into {@code local}: whole, or as {@code blocks} blocks in a shuffled order. */
    public static Transfers reads(ServiceClient client, MemoryRegion local, int blocks, int depth) {
        GrantedRegion granted = GrantedRegion.open(client, local.size(), depth);
        if (blocks == 1) {
            return new Transfers(
                    granted.connection().readInto(granted.remote(), local),
                    1,
                    depth,
                    () -> Fill.SERVER.verify(local, 0));
        }
        int blockBytes = Math.toIntExact(local.size() / blocks);
        List<Integer> order = new ArrayList<>(IntStream.range(0, blocks).boxed().toList());
        Collections.shuffle(order, new Random(blocks));
        long[] offsets =
                order.stream().mapToLong(block -> (long) block * blockBytes).toArray();
        return new Transfers(
                granted.connection().readInto(granted.remote(), offsets, blockBytes, local), blocks, depth, () -> {
                    for (int block = 0; block < blocks; block++) {
                        Fill.SERVER.verify(local.slice((long) block * blockBytes, blockBytes), offsets[block]);
                    }
                });
    }

    /** Writes {@code local} to a region of the server. */
    public static Transfers writes(ServiceClient client, MemoryRegion local, int depth) {
        GrantedRegion granted = GrantedRegion.open(client, local.size(), depth);
        Fill.CLIENT.applyTo(local);
        return new Transfers(granted.connection().write(local, granted.remote()), 1, depth, () -> {
            Fill.SERVER.applyTo(local);
            ServiceClient.await(
                    granted.connection().readInto(granted.remote(), local).thenReturn(true), Duration.ZERO);
            Fill.CLIENT.verify(local, 0);
        });
    }

    @Override
    public Measurement run(Duration duration) {
        LongAdder completed = new LongAdder();
        long startNs = System.nanoTime();
        Workload.runFor(duration, running -> {
            Flux<Void> oneAfterAnother = transfer.repeat(() -> {
                completed.increment();
                return running.getAsBoolean();
            });
            return Flux.range(0, depth).flatMap(i -> oneAfterAnother, depth).then();
        });
        Measurement measurement = new Measurement(completed.sum() * blocks, System.nanoTime() - startNs, null);
        check.run();
        return measurement;
    }

    private record GrantedRegion(RdmaConnection connection, RemoteRegion remote) {
        static GrantedRegion open(ServiceClient client, long sizeBytes, int depth) {
            RdmaConnection connection =
                    client.open(new Request(Service.REGION, sizeBytes), builder -> builder.initiatorDepth(depth));
            return new GrantedRegion(connection, ServiceClient.answer(Mono.empty(), connection, RemoteRegion.codec()));
        }
    }
}
