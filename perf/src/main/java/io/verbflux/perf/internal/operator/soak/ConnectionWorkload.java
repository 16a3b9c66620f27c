package io.verbflux.perf.internal.operator.soak;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Access;
import io.verbflux.core.Codecs;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.perf.internal.protocol.Json;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.SplittableRandom;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * One end of one connection. Both ends do the same: they exchange a hello, send paced messages, READ and verify, until either
 * end reaches its random lifetime and sends its last message.
 */
final class ConnectionWorkload {
    static final Json<Hello> HELLO = new Json<>(Hello.class);
    private static final int TICKS_PER_SECOND = 20;
    private static final int MAX_TICKS = 40 * TICKS_PER_SECOND;
    private static final int MESSAGES_PER_READ_ROUND = 200;
    private static final long MAX_READ_GAP_NS = 500_000_000;

    private final Node node;
    private final RdmaConnection connection;
    private final boolean outgoing;
    private final SplittableRandom random;
    private final SplittableRandom readRandom;
    private final long stream;
    private final int ticks;
    private long sequence;
    private double dueMessages;
    private volatile boolean ending;
    private volatile String link = "before its first message";

    record Hello(int slot, long stream, long tableId, long address, int rkey, long size) {}

    ConnectionWorkload(Node node, RdmaConnection connection, boolean outgoing, SplittableRandom random) {
        this.node = node;
        this.connection = connection;
        this.outgoing = outgoing;
        this.random = random;
        this.readRandom = random.split();
        this.stream = random.nextLong();
        this.ticks = random.nextInt(MAX_TICKS);
    }

    /** Never fails, but reports errors to the node. It waits for every operation, so one that hangs keeps it from completing. */
    Mono<Void> run() {
        return exchangeHellos()
                .flatMap(peer -> {
                    link = Status.link(outgoing, peer.slot());
                    return Mono.whenDelayError(
                            endOnError(Mono.whenDelayError(endOnError(send()), endOnError(read(peer)))
                                    .then(connection.completeSending())),
                            endOnError(receive(peer)));
                })
                .then(connection.disposeGracefully())
                .doOnSuccess(done -> node.count(link, Traffic.COMPLETION))
                .onErrorResume(error -> Mono.fromRunnable(() -> node.ended(link, error)))
                .then(Mono.fromRunnable(connection::dispose))
                .then(connection.onDispose());
    }

    private Mono<Void> endOnError(Mono<Void> part) {
        return part.doOnError(error -> {
            ending = true;
            node.checkError(link, error);
        });
    }

    private Mono<Hello> exchangeHellos() {
        return connection
                .grant(node.table(), Access.READ)
                .map(grant -> grant.remote())
                .map(table -> new Hello(
                        node.plan().slot(), stream, node.plan().seed(), table.address(), table.rkey(), table.size()))
                .flatMap(hello -> connection.send(Mono.just(hello), HELLO))
                .then(connection.receive(HELLO).next().single());
    }

    private Mono<Void> send() {
        Flux<byte[]> paced = Flux.interval(Duration.ofSeconds(1).dividedBy(TICKS_PER_SECOND), Schedulers.single())
                .takeWhile(tick -> tick < ticks && !ending && !node.isStopped())
                .onBackpressureDrop()
                .concatMap(tick -> Flux.range(0, burst()).map(index -> next(false)), 0);
        return connection
                .send(paced.concatWith(Mono.fromSupplier(() -> next(true))), Codecs.bytes())
                .doOnSuccess(sent -> ending = true);
    }

    private int burst() {
        dueMessages += node.plan().linkRate() / TICKS_PER_SECOND;
        int count = (int) dueMessages;
        dueMessages -= count;
        return count;
    }

    /** Most share a buffer, some are around one or two buffers long, and a few are longer than the window. */
    private byte[] next(boolean last) {
        double draw = random.nextDouble();
        int maxBytes = draw < 0.9 ? 256 : draw < 0.995 ? 9000 : draw < 0.9998 ? 128 << 10 : 3 << 20;
        return Payload.make(stream, sequence++, random.nextInt(Payload.MIN_BYTES, maxBytes), last);
    }

    private Mono<Void> receive(Hello peer) {
        Verifier verifier = new Verifier("message", peer.stream(), 0);
        return connection
                .receive(Codecs.bytes())
                .doOnNext(message -> {
                    verifier.check(ByteBuffer.wrap(message));
                    node.count(link, Traffic.message(message.length));
                    if (verifier.hasEnded()) {
                        ending = true;
                    }
                })
                .then(Mono.fromRunnable(verifier::checkEnded));
    }

    private Mono<Void> read(Hello peer) {
        RemoteRegion table = RemoteRegion.of(peer.address(), peer.rkey(), peer.size());
        Duration gap = Duration.ofNanos(Math.min(MAX_READ_GAP_NS, (long)
                (MESSAGES_PER_READ_ROUND * 1e9 / node.plan().linkRate())));
        return Mono.using(
                () -> node.runtime().allocate(Blocks.TARGET_BYTES),
                target -> Flux.defer(new Blocks(connection, table, peer.tableId(), target, readRandom)::round)
                        .doOnNext(bytes -> node.count(link, Traffic.read(bytes)))
                        .then(Mono.delay(gap, Schedulers.single()))
                        .repeat(() -> !ending)
                        .then(),
                MemoryRegion::close);
    }
}
