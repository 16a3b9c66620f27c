package io.verbflux.samples;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteAccessException;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.TransferBatch;
import io.verbflux.samples.BlockCache.Location;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** Reads from a {@link BlockCache}. Any thread may call. */
final class BlockCacheClient implements AutoCloseable {
    private static final int MAX_RETRIES = 100;

    private final RdmaConnection conn;

    BlockCacheClient(String host, int port) {
        conn = RdmaClient.create().host(host).port(port).connectNow();
    }

    /** Those of the blocks that the cache has. If one is evicted between the lookup and the read, it looks again. */
    Mono<Map<Long, byte[]>> get(List<Long> ids) {
        ByteBuffer request = ByteBuffer.allocate(ids.size() * Long.BYTES);
        ids.forEach(request::putLong);
        // @start region=look-again
        return conn.request(BlockCache.LOOKUP, request.array())
                .flatMap(reply -> read(locationsIn(reply)))
                .retryWhen(Retry.max(MAX_RETRIES).filter(e -> e instanceof RemoteAccessException r && r.wasRevoked()));
        // @end
    }

    private static List<Location> locationsIn(byte[] reply) {
        ByteBuffer in = ByteBuffer.wrap(reply);
        return Stream.generate(() -> Location.readFrom(in))
                .limit(reply.length / Location.BYTES)
                .toList();
    }

    /** A program that reads often would keep its pages, since a card takes long to register new ones. */
    private Mono<Map<Long, byte[]>> read(List<Location> blocks) {
        if (blocks.isEmpty()) {
            return Mono.just(Map.of());
        }
        return Mono.using(
                () -> RdmaRuntime.shared().allocate((long) blocks.size() * BlockCache.BLOCK_BYTES),
                pages -> readInto(pages, blocks).then(Mono.fromSupplier(() -> checked(pages, blocks))));
    }

    private Mono<Void> readInto(MemoryRegion pages, List<Location> blocks) {
        // @start region=batch
        TransferBatch batch = TransferBatch.create();
        for (int page = 0; page < blocks.size(); page++) {
            RemoteRegion block = blocks.get(page).remote();
            batch.add(block, 0, pages, (long) page * BlockCache.BLOCK_BYTES, block.size());
        }
        return conn.readInto(batch);
        // @end
    }

    private static Map<Long, byte[]> checked(MemoryRegion pages, List<Location> blocks) {
        Map<Long, byte[]> contents = new HashMap<>();
        for (int page = 0; page < blocks.size(); page++) {
            Location block = blocks.get(page);
            byte[] bytes = new byte[(int) block.remote().size()];
            pages.byteBuffer().get(page * BlockCache.BLOCK_BYTES, bytes);
            if (BlockCache.checksumOf(bytes) != block.checksum()) {
                throw new IllegalStateException("block " + block.id() + " does not match its checksum");
            }
            contents.put(block.id(), bytes);
        }
        return contents;
    }

    @Override
    public void close() {
        conn.dispose();
    }
}
