package io.verbflux.perf.internal.operator.soak;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Verified READs of a peer's table, whose every block is a {@link Payload} with its own index. */
final class Blocks {
    static final int BLOCK_BYTES = 64;
    static final int TARGET_BYTES = 128 << 10;
    private static final int TABLE_BYTES = 1 << 20;

    private final RdmaConnection connection;
    private final RemoteRegion table;
    private final long tableId;
    private final MemoryRegion target;
    private final SplittableRandom random;

    Blocks(RdmaConnection connection, RemoteRegion table, long tableId, MemoryRegion target, SplittableRandom random) {
        this.connection = connection;
        this.table = table;
        this.tableId = tableId;
        this.target = target;
        this.random = random;
    }

    static MemoryRegion newTable(RdmaRuntime runtime, long tableId) {
        MemoryRegion table = runtime.allocate(TABLE_BYTES);
        ByteBuffer view = table.byteBuffer();
        for (int block = 0; view.hasRemaining(); block++) {
            view.put(Payload.make(tableId, block, BLOCK_BYTES, false));
        }
        return table;
    }

    /** Starts one READ of each kind, and gives the size of each once it is verified. One round may run at a time. */
    Flux<Long> round() {
        Range whole = range(TABLE_BYTES);
        Range chunked = range(TABLE_BYTES);
        Range placed = range(TARGET_BYTES);
        MemoryRegion destination = target.slice(0, placed.remote().size());
        destination.buffer().setMemory(0, (int) destination.size(), (byte) 0);
        int chunkBytes = BLOCK_BYTES * random.nextInt(64, 2048);
        return Flux.merge(
                whole.verify(connection
                        .read(whole.remote(), Codecs.bytes())
                        .map(ByteBuffer::wrap)
                        .flux()),
                chunked.verify(connection
                        .readChunks(chunked.remote(), chunkBytes, Codecs.bytes())
                        .map(ByteBuffer::wrap)),
                placed.verify(connection
                        .readInto(placed.remote(), destination)
                        .thenMany(Mono.fromSupplier(destination::byteBuffer))));
    }

    /** Each order of magnitude is as likely as any other. */
    private Range range(int maxBytes) {
        int blocks = (int) Math.pow((double) maxBytes / BLOCK_BYTES, random.nextDouble());
        long first = random.nextInt(TABLE_BYTES / BLOCK_BYTES - blocks + 1);
        return new Range(
                table.slice(first * BLOCK_BYTES, (long) blocks * BLOCK_BYTES), new Verifier("block", tableId, first));
    }

    record Range(RemoteRegion remote, Verifier verifier) {
        Mono<Long> verify(Flux<ByteBuffer> parts) {
            return parts.reduce(0L, (bytes, part) -> bytes + check(part)).doOnNext(bytes -> {
                if (bytes != remote.size()) {
                    throw new IllegalStateException("corruption: a READ of " + remote.size() + " bytes gave " + bytes);
                }
            });
        }

        private int check(ByteBuffer part) {
            for (int offset = 0; offset < part.limit(); offset += BLOCK_BYTES) {
                verifier.check(part.slice(offset, Math.min(BLOCK_BYTES, part.limit() - offset)));
            }
            return part.limit();
        }
    }
}
