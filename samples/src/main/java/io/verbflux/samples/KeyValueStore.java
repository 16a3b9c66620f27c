package io.verbflux.samples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Access;
import io.verbflux.core.Codecs;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.CRC32C;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/**
 * A hash table whose clients look keys up by READ alone, so that its owner's CPU does nothing for them. Usage:
 * {@code KeyValueStore [HOST]}.
 *
 * <p>The owner may change an entry while a client reads it, and a device reads the bytes in any order. So each entry
 * has a checksum, and a client that finds it wrong reads again.
 */
public final class KeyValueStore implements AutoCloseable {
    static final int ENTRY_BYTES = 256;

    final MemoryRegion table;
    private final BoundServer server;

    KeyValueStore(String host, int capacity) {
        table = RdmaRuntime.shared().allocate((long) capacity * ENTRY_BYTES);
        for (int slot = 0; slot < capacity; slot++) {
            slot(slot).put(Entry.FREE.encode());
        }
        server = RdmaServer.create()
                .host(host)
                .handle(conn -> conn.grant(table, Access.READ)
                        .flatMap(grant -> conn.send(Mono.just(grant.remote()), RemoteRegion.codec()))
                        .then(conn.onDispose()))
                .bindNow();
    }

    /** Prints a value before and after its owner changes it. */
    public static void main(String[] args) {
        String host = args.length > 0 ? args[0] : "localhost";
        try (KeyValueStore store = new KeyValueStore(host, 1024);
                Client client = new Client(host, store.port())) {
            store.put("colour", "red");
            System.out.println("colour = " + client.get("colour").block());
            store.put("colour", "green");
            System.out.println("colour = " + client.get("colour").block());
        }
    }

    int port() {
        return server.port();
    }

    /** Entries never move, so a client that tries the slots in the same order finds the key. */
    synchronized void put(String key, String value) {
        byte[] entry = new Entry(key, value).encode();
        int capacity = (int) (table.size() / ENTRY_BYTES);
        for (int attempt = 0; attempt < capacity; attempt++) {
            ByteBuffer slot = slot(slotOf(key, attempt, capacity));
            Entry old = Entry.decode(slot);
            if (old.isFree() || old.key().equals(key)) {
                slot.put(0, entry);
                return;
            }
        }
        throw new IllegalStateException("all " + capacity + " entries are taken. Make a larger store.");
    }

    private ByteBuffer slot(int slot) {
        return table.slice((long) slot * ENTRY_BYTES, ENTRY_BYTES).byteBuffer();
    }

    private static int slotOf(String key, int attempt, int capacity) {
        return Math.floorMod((long) key.hashCode() + attempt, capacity);
    }

    @Override
    public void close() {
        server.disposeGracefully().block();
        table.close();
    }

    /** Looks keys up in a store. */
    static final class Client implements AutoCloseable {
        final AtomicLong tornReads = new AtomicLong();

        private final RdmaConnection conn;
        private final RemoteRegion table;
        private final Retry whileTorn = Retry.backoff(100, Duration.ofMillis(1))
                .maxBackoff(Duration.ofSeconds(1))
                .filter(TornEntryException.class::isInstance)
                .doBeforeRetry(signal -> tornReads.incrementAndGet());

        Client(String host, int port) {
            conn = RdmaClient.create().host(host).port(port).connectNow();
            table = conn.receive(RemoteRegion.codec()).next().blockOptional().orElseThrow();
        }

        /** The key's value, or empty. */
        Mono<String> get(String key) {
            return lookUp(key, 0);
        }

        private Mono<String> lookUp(String key, int attempt) {
            int capacity = (int) (table.size() / ENTRY_BYTES);
            RemoteRegion slot = table.slice((long) slotOf(key, attempt, capacity) * ENTRY_BYTES, ENTRY_BYTES);
            return conn.read(slot, Codecs.bytes())
                    .map(bytes -> Entry.decode(ByteBuffer.wrap(bytes)))
                    .retryWhen(whileTorn)
                    .filter(entry -> !entry.isFree())
                    .flatMap(entry -> entry.key().equals(key)
                            ? Mono.just(entry.value())
                            : attempt + 1 < capacity ? lookUp(key, attempt + 1) : Mono.empty());
        }

        @Override
        public void close() {
            conn.disposeGracefully().block();
        }
    }

    /** A checksum of the rest (4 bytes), the lengths of the key and the value (1 each), and their text. */
    private record Entry(String key, String value) {
        static final Entry FREE = new Entry("", "");
        private static final int HEADER_BYTES = 6;

        boolean isFree() {
            return key.isEmpty();
        }

        byte[] encode() {
            byte[] keyText = key.getBytes(UTF_8);
            byte[] valueText = value.getBytes(UTF_8);
            if (HEADER_BYTES + keyText.length + valueText.length > ENTRY_BYTES || (isFree() && !value.isEmpty())) {
                throw new IllegalArgumentException("the key has " + keyText.length + " bytes and the value "
                        + valueText.length + ". A key needs 1 or more, and both must fit in "
                        + (ENTRY_BYTES - HEADER_BYTES) + ".");
            }
            ByteBuffer entry = ByteBuffer.allocate(ENTRY_BYTES).position(Integer.BYTES);
            entry.put((byte) keyText.length)
                    .put((byte) valueText.length)
                    .put(keyText)
                    .put(valueText);
            return entry.putInt(0, checksum(entry)).array();
        }

        static Entry decode(ByteBuffer entry) {
            if (entry.getInt(0) != checksum(entry)) {
                throw new TornEntryException();
            }
            int keyBytes = entry.get(Integer.BYTES) & 0xFF;
            int valueBytes = entry.get(Integer.BYTES + 1) & 0xFF;
            return new Entry(
                    UTF_8.decode(entry.slice(HEADER_BYTES, keyBytes)).toString(),
                    UTF_8.decode(entry.slice(HEADER_BYTES + keyBytes, valueBytes))
                            .toString());
        }

        private static int checksum(ByteBuffer entry) {
            CRC32C crc = new CRC32C();
            crc.update(entry.duplicate().clear().position(Integer.BYTES));
            return (int) crc.getValue();
        }
    }

    private static final class TornEntryException extends RuntimeException {
        private static final long serialVersionUID = 1L;

        TornEntryException() {
            super("the entry was read while its owner changed it");
        }
    }
}
