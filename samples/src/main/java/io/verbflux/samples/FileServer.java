package io.verbflux.samples;

import io.verbflux.BoundServer;
import io.verbflux.Grant;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Access;
import io.verbflux.core.Codecs;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.UnsupportedFeatureException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Serves a mapped file, which clients stream at their own pace without the server's CPU. Usage:
 * {@code FileServer FILE COPY [HOST]}.
 */
public final class FileServer implements AutoCloseable {
    private static final int CHUNK_BYTES = 256 << 10;
    private static final int CHUNKS_AHEAD = 8;
    private static final int VIEW_BYTES = 1 << 30;
    private static final int BAR_WIDTH = 40;

    private final MemoryRegion contents;
    private final BoundServer server;
    private @Nullable MemoryRegion copyInMemory;

    /** Each client gets the file's checksum, and then a grant. */
    FileServer(String host, Path file) throws IOException {
        contents = RdmaRuntime.shared().map(file);
        CRC32C checksum = new CRC32C();
        viewsOf(contents).forEach(checksum::update);
        server = RdmaServer.create()
                .host(host)
                .handle(conn -> conn.send(Mono.just(checksum.getValue()), Codecs.int64())
                        .then(grant(conn))
                        .flatMap(grant -> conn.send(Mono.just(grant.remote()), RemoteRegion.codec()))
                        .then(conn.onDispose()))
                .bindNow();
    }

    /** Up to 6.1, Linux cannot pin a read-only mapping for a card. Such a card's clients share one copy of the file. */
    private Mono<Grant> grant(RdmaConnection conn) {
        // @start region=grant-file
        Mono<MemoryRegion> copy = Mono.fromCallable(this::copyInMemory).subscribeOn(Schedulers.boundedElastic());
        return conn.grant(contents, Access.READ)
                .onErrorResume(
                        UnsupportedFeatureException.class,
                        e -> copy.flatMap(region -> conn.grant(region, Access.READ)));
        // @end
    }

    private synchronized MemoryRegion copyInMemory() {
        if (copyInMemory == null) {
            Iterator<ByteBuffer> file = viewsOf(contents).iterator();
            copyInMemory = RdmaRuntime.shared().allocate(contents.size());
            viewsOf(copyInMemory).forEach(view -> view.put(file.next()));
        }
        return copyInMemory;
    }

    /** A buffer holds less than 2 GiB. */
    private static List<ByteBuffer> viewsOf(MemoryRegion region) {
        return LongStream.iterate(0, start -> start < region.size(), start -> start + VIEW_BYTES)
                .mapToObj(start -> region.slice(start, Math.min(VIEW_BYTES, region.size() - start))
                        .byteBuffer())
                .toList();
    }

    /** Serves the file, and downloads it into a new one. */
    public static void main(String[] args) throws IOException {
        if (args.length < 2) {
            System.err.println("usage: FileServer FILE COPY [HOST]");
            System.exit(2);
        }
        String host = args.length > 2 ? args[2] : "localhost";
        try (FileServer server = new FileServer(host, Path.of(args[0]));
                OutputStream copy = Files.newOutputStream(Path.of(args[1]), StandardOpenOption.CREATE_NEW)) {
            System.out.printf("CRC32C %08x matches%n", download(host, server.port(), copy, System.out));
        }
    }

    int port() {
        return server.port();
    }

    /** Returns the checksum. A slow {@code out} slows the reading down, since chunks are read only on demand. */
    static long download(String host, int port, OutputStream out, PrintStream progress) throws IOException {
        RdmaConnection conn = RdmaClient.create().host(host).port(port).connectNow();
        try {
            long expected = conn.receive(Codecs.int64()).next().blockOptional().orElseThrow();
            RemoteRegion file =
                    conn.receive(RemoteRegion.codec()).next().blockOptional().orElseThrow();
            CheckedOutputStream checked = new CheckedOutputStream(out, new CRC32C());
            long done = 0;
            for (byte[] chunk :
                    conn.readChunks(file, CHUNK_BYTES, Codecs.bytes()).toIterable(CHUNKS_AHEAD)) {
                checked.write(chunk);
                done += chunk.length;
                progress.print("\r" + bar(done, file.size()));
            }
            progress.println();
            long actual = checked.getChecksum().getValue();
            if (actual != expected) {
                throw new IOException("the copy's CRC32C is %08x, not %08x. The file changed while it was served."
                        .formatted(actual, expected));
            }
            return actual;
        } finally {
            conn.dispose();
        }
    }

    private static String bar(long done, long total) {
        int filled = (int) (BAR_WIDTH * done / total);
        return "[" + "#".repeat(filled) + " ".repeat(BAR_WIDTH - filled) + "] " + 100 * done / total + "%";
    }

    @Override
    public synchronized void close() {
        server.dispose();
        contents.close();
        if (copyInMemory != null) {
            copyInMemory.close();
        }
    }
}
