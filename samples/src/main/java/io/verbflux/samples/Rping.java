package io.verbflux.samples;

import static io.verbflux.core.Codecs.bytes;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Access;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RawOptions;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.function.IntConsumer;
import org.agrona.DirectBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Either end of rdma-core's {@code rping}. Usage: {@code Rping client|server HOST PORT COUNT}.
 *
 * <p>In one ping, the client names a buffer, which the server READs, and then another, into which the server WRITEs the
 * same bytes. The server answers each with a message whose content is ignored.
 */
public final class Rping {
    /** An address, a key and a length, big-endian. */
    private static final int MESSAGE_BYTES = 16;

    private static final int PING_BYTES = 64;
    private static final int MAX_PING_BYTES = 64 * 1024;
    private static final RawOptions RAW = RawOptions.create().receiveBuffers(2, MESSAGE_BYTES);

    private Rping() {}

    /** Exits with 0 after {@code COUNT} good pings. The server serves one client, until that disconnects. */
    public static void main(String[] args) {
        if (args.length != 4 || !String.join(" ", args).matches("(client|server) \\S+ \\d{1,5} [1-9]\\d{0,8}")) {
            System.err.println("usage: Rping client|server HOST PORT COUNT, with a COUNT of 1 or more");
            System.exit(2);
        }
        int port = Integer.parseInt(args[2]);
        int count = Integer.parseInt(args[3]);
        try {
            long pings = args[0].equals("client")
                    ? client(args[1], port, count)
                    : server(args[1], port, bound -> System.out.println("listening on port " + bound));
            System.out.println(pings + " of " + count + " pings");
            System.exit(pings >= count ? 0 : 1);
        } catch (RdmaException | IllegalArgumentException | IllegalStateException e) {
            System.err.println("Rping: " + e.getMessage());
            System.exit(1);
        }
    }

    /** Returns how many pings came back intact. */
    static long client(String host, int port, int count) {
        try (MemoryRegion source = RdmaRuntime.shared().allocate(PING_BYTES);
                MemoryRegion sink = RdmaRuntime.shared().allocate(PING_BYTES)) {
            return Objects.requireNonNull(Mono.usingWhen(
                            RdmaClient.create().host(host).port(port).raw(RAW).connect(),
                            conn -> ping(conn, source, sink, count),
                            RdmaConnection::disposeGracefully)
                    .block());
        }
    }

    private static Mono<Long> ping(RdmaConnection conn, MemoryRegion source, MemoryRegion sink, int count) {
        return Mono.zip(conn.grant(source, Access.READ), conn.grant(sink, Access.WRITE))
                .flatMapMany(grants -> Flux.range(0, count)
                        .concatMap(ping -> Mono.fromRunnable(() -> fill(source, ping))
                                .then(ask(conn, grants.getT1().remote()))
                                .then(ask(conn, grants.getT2().remote()))
                                .then(Mono.fromCallable(() -> check(source, sink, ping)))))
                .count();
    }

    /** rdma-core's server writes back only as far as the first zero byte, so only the last byte is zero. */
    private static void fill(MemoryRegion source, int ping) {
        String text = ("rdma-ping-" + ping + ": ").repeat(PING_BYTES).substring(0, PING_BYTES - 1) + '\0';
        source.buffer().putBytes(0, text.getBytes(StandardCharsets.US_ASCII));
    }

    private static int check(MemoryRegion source, MemoryRegion sink, int ping) {
        if (!source.byteBuffer().equals(sink.byteBuffer())) {
            throw new IllegalStateException("ping " + ping + " came back changed");
        }
        return ping;
    }

    private static Mono<byte[]> ask(RdmaConnection conn, RemoteRegion buffer) {
        byte[] message = ByteBuffer.allocate(MESSAGE_BYTES)
                .putLong(buffer.address())
                .putInt(buffer.rkey())
                .putInt((int) buffer.size())
                .array();
        return conn.send(Mono.just(message), bytes())
                .then(conn.receive(bytes()).next())
                .switchIfEmpty(Mono.error(() -> new IllegalStateException("the server left in the middle of a ping")));
    }

    /** Tells {@code onListening} the port, and returns how many pings the first client made. */
    static long server(String host, int port, IntConsumer onListening) {
        Sinks.One<Long> pings = Sinks.one();
        try (MemoryRegion buffer = RdmaRuntime.shared().allocate(MAX_PING_BYTES)) {
            BoundServer server = RdmaServer.create()
                    .host(host)
                    .port(port)
                    .raw(RAW)
                    .maxConnections(1)
                    .handle(conn -> answer(conn, buffer)
                            .doOnNext(pings::tryEmitValue)
                            .doOnError(pings::tryEmitError)
                            .onErrorComplete()
                            .then())
                    .bindNow();
            try {
                onListening.accept(server.port());
                return Objects.requireNonNull(pings.asMono().block());
            } finally {
                server.dispose();
                server.onDispose().block();
            }
        }
    }

    private static Mono<Long> answer(RdmaConnection conn, MemoryRegion buffer) {
        return conn.receive(Rping::decode)
                .index((step, remote) -> step % 2 == 0
                        ? conn.readInto(remote, buffer)
                        : conn.write(buffer.slice(0, remote.size()), remote))
                .concatMap(transfer -> transfer.then(conn.send(Mono.just(new byte[MESSAGE_BYTES]), bytes()))
                        .thenReturn(transfer))
                .count()
                .map(steps -> steps / 2);
    }

    private static RemoteRegion decode(DirectBuffer in, int offset, int length) {
        if (length != MESSAGE_BYTES) {
            throw new IllegalStateException("a message of " + length + " bytes, where rping sends " + MESSAGE_BYTES);
        }
        return RemoteRegion.of(
                in.getLong(offset, ByteOrder.BIG_ENDIAN),
                in.getInt(offset + 8, ByteOrder.BIG_ENDIAN),
                in.getInt(offset + 12, ByteOrder.BIG_ENDIAN));
    }
}
