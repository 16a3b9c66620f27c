package io.verbflux.samples;

import io.verbflux.BoundServer;
import io.verbflux.Grant;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.Route;
import io.verbflux.core.Access;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.Codecs;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * A cache of blocks. A client looks them up with a call, and reads them with one batch. Each block has a grant for each
 * reader, so it can be evicted while it is read. Usage: {@code BlockCache [HOST]}.
 */
public final class BlockCache implements AutoCloseable {
    static final int BLOCK_BYTES = 16 << 10;
    static final int MAX_LOOKUP_IDS = 1024;

    /** Where a block is, and its CRC32C. */
    record Location(long id, int checksum, RemoteRegion remote) {
        private static final int REGION_BYTES = 24;
        static final int BYTES = Long.BYTES + Integer.BYTES + REGION_BYTES;

        // @start region=grant-in-reply
        void writeTo(ByteBuffer out) {
            out.putLong(id).putInt(checksum).put(remote.toBytes());
        }
        // @end

        static Location readFrom(ByteBuffer in) {
            long id = in.getLong();
            int checksum = in.getInt();
            byte[] remote = new byte[REGION_BYTES];
            in.get(remote);
            return new Location(id, checksum, RemoteRegion.fromBytes(remote));
        }
    }

    /** From ids, in 8 bytes each, to the locations of those that the cache has. */
    static final Route<byte[], byte[]> LOOKUP = Route.of("lookup", Codecs.bytes(), Codecs.bytes());

    private record Entry(
            MemoryRegion slot,
            MemoryRegion block,
            int checksum,
            Map<RdmaConnection, CompletableFuture<Grant>> grants) {}

    private final MemoryRegion memory;
    private final BoundServer server;

    /** Guarded by itself. The block that was looked up longest ago comes first. */
    private final Map<Long, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);

    /** Guarded by this. */
    private final Queue<MemoryRegion> freeSlots = new ArrayDeque<>();

    BlockCache(String host, int slots) {
        memory = RdmaRuntime.shared().allocate((long) slots * BLOCK_BYTES);
        for (long slot = 0; slot < slots; slot++) {
            freeSlots.add(memory.slice(slot * BLOCK_BYTES, BLOCK_BYTES));
        }
        server = RdmaServer.create()
                .host(host)
                .onRequest(
                        LOOKUP, ids -> Mono.deferContextual(context -> lookUp(ids, context.get(RdmaConnection.class))))
                .bindNow();
    }

    /** Fills a small cache again and again while a client reads from it. */
    public static void main(String[] args) {
        String host = args.length > 0 ? args[0] : "localhost";
        try (BlockCache cache = new BlockCache(host, 64);
                BlockCacheClient client = new BlockCacheClient(host, cache.port())) {
            List<Long> ids = LongStream.range(0, 100).boxed().toList();
            CompletableFuture<Integer> hits = client.get(ids)
                    .repeat(500)
                    .map(Map::size)
                    .reduce(Integer::sum)
                    .toFuture();
            int puts = 0;
            while (puts < 100_000 && !hits.isDone()) {
                byte[] block = new byte[BLOCK_BYTES];
                ThreadLocalRandom.current().nextBytes(block);
                cache.put(puts++ % ids.size(), block);
            }
            System.out.printf("%d blocks were read and checked during %d puts%n", hits.join(), puts);
        }
    }

    int port() {
        return server.port();
    }

    /** Replaces the block, or evicts another if there is no room. It waits for the readers of the one that goes. */
    synchronized void put(long id, byte[] bytes) {
        if (bytes.length == 0 || bytes.length > BLOCK_BYTES) {
            throw new IllegalArgumentException("a block has 1 to " + BLOCK_BYTES + " bytes, not " + bytes.length);
        }
        Entry old;
        synchronized (entries) {
            boolean needsRoom = freeSlots.isEmpty() && !entries.containsKey(id);
            old = entries.remove(needsRoom ? entries.keySet().iterator().next() : id);
        }
        if (old != null) {
            evict(old);
        }
        MemoryRegion slot = freeSlots.remove();
        slot.byteBuffer().put(bytes);
        Entry entry = new Entry(slot, slot.slice(0, bytes.length), checksumOf(bytes), new HashMap<>());
        synchronized (entries) {
            entries.put(id, entry);
        }
    }

    private void evict(Entry entry) {
        Flux<Grant> grants = Flux.fromIterable(entry.grants().values())
                .flatMap(grant -> Mono.fromFuture(grant, true).onErrorComplete());
        // @start region=evict
        grants.flatMap(Grant::revokeGracefully).blockLast();
        freeSlots.add(entry.slot());
        // @end
    }

    private Mono<byte[]> lookUp(byte[] request, RdmaConnection reader) {
        if (request.length > MAX_LOOKUP_IDS * Long.BYTES) {
            throw CallFailedException.rejected(1, "a lookup has " + MAX_LOOKUP_IDS + " ids at most: make several");
        }
        List<Mono<Location>> found = new ArrayList<>();
        synchronized (entries) {
            for (LongBuffer ids = ByteBuffer.wrap(request).asLongBuffer(); ids.hasRemaining(); ) {
                long id = ids.get();
                Entry entry = entries.get(id);
                if (entry != null) {
                    found.add(grant(entry, reader).map(grant -> new Location(id, entry.checksum(), grant.remote())));
                }
            }
        }
        return Flux.merge(found)
                .collect(() -> ByteBuffer.allocate(found.size() * Location.BYTES), (out, at) -> at.writeTo(out))
                .map(ByteBuffer::array);
    }

    /** A reader keeps its grant until the block goes, so cancelling a lookup must not cancel that. */
    private static Mono<Grant> grant(Entry entry, RdmaConnection reader) {
        entry.grants().keySet().removeIf(RdmaConnection::isDisposed);
        CompletableFuture<Grant> grant = entry.grants().get(reader);
        if (grant == null || grant.isCompletedExceptionally()) {
            grant = reader.grant(entry.block(), Access.READ).toFuture();
            entry.grants().put(reader, grant);
        }
        return Mono.fromFuture(grant, true);
    }

    static int checksumOf(byte[] bytes) {
        CRC32C checksum = new CRC32C();
        checksum.update(bytes);
        return (int) checksum.getValue();
    }

    @Override
    public void close() {
        server.dispose();
        memory.close();
    }
}
