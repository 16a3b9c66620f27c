package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.TransferBatch;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Fill;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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
        long[] offsets = Scatter.shuffledOffsets(blocks, blockBytes, blocks);
        return new Transfers(
                granted.connection().readInto(granted.remote(), offsets, blockBytes, local), blocks, depth, () -> {
                    for (int block = 0; block < blocks; block++) {
                        Fill.SERVER.verify(local.slice((long) block * blockBytes, blockBytes), offsets[block]);
                    }
                });
    }

    /** Reads those blocks as one batch, which is filled anew each time. */
    public static Transfers batches(ServiceClient client, MemoryRegion local, Scatter scatter, int initiatorDepth) {
        GrantedRegion granted = GrantedRegion.open(client, local.size(), initiatorDepth);
        TransferBatch batch = TransferBatch.create();
        Mono<Void> read = granted.connection().readInto(batch).doFirst(() -> {
            batch.clear();
            for (int block = 0; block < scatter.blocks(); block++) {
                batch.add(
                        granted.remote(),
                        scatter.remoteOffset(block),
                        local,
                        scatter.localOffset(block),
                        scatter.blockBytes());
            }
        });
        return new Transfers(read, scatter.blocks(), 1, () -> {
            for (int block = 0; block < scatter.blocks(); block++) {
                Fill.SERVER.verify(
                        local.slice(scatter.localOffset(block), scatter.blockBytes()), scatter.remoteOffset(block));
            }
        });
    }

    /** Reads as many bytes as {@link #batches} does in one piece, and counts them as its blocks. */
    public static Transfers contiguous(ServiceClient client, MemoryRegion local, Scatter scatter, int initiatorDepth) {
        GrantedRegion granted = GrantedRegion.open(client, local.size(), initiatorDepth);
        return new Transfers(
                granted.connection().readInto(granted.remote(), local),
                scatter.blocks(),
                1,
                () -> Fill.SERVER.verify(local, 0));
    }

    /** Reads a region over the client's own address and the others at once. Every server fills its regions alike. */
    public static Transfers striped(ServiceClient client, List<Address> others, MemoryRegion local, int depth) {
        Map<RdmaConnection, RemoteRegion> sources = Stream.concat(
                        Stream.of(GrantedRegion.open(client, local.size(), depth)),
                        others.stream()
                                .map(other -> GrantedRegion.open(
                                        client,
                                        local.size(),
                                        builder -> builder.host(other.host())
                                                .port(other.port())
                                                .initiatorDepth(depth))))
                .collect(Collectors.toMap(GrantedRegion::connection, GrantedRegion::remote));
        return new Transfers(RdmaConnection.readStriped(sources, local), 1, depth, () -> Fill.SERVER.verify(local, 0));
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
            return open(client, sizeBytes, builder -> builder.initiatorDepth(depth));
        }

        static GrantedRegion open(ServiceClient client, long sizeBytes, UnaryOperator<RdmaClient> settings) {
            RdmaConnection connection = client.open(new Request(Service.REGION, sizeBytes), settings);
            return new GrantedRegion(connection, ServiceClient.answer(Mono.empty(), connection, RemoteRegion.codec()));
        }
    }
}
