package io.verbflux.contract.failure;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.endless;
import static io.verbflux.contract.Messages.inOrder;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Access;
import io.verbflux.core.Codec;
import io.verbflux.core.Codecs;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One end of a connection whose ends both send, receive and READ until they are stopped, and check all that comes. */
final class TwoWayLoad {
    /** Longer than a frame, so that each message has to be put together. */
    private static final Codec<Long> MESSAGE = Messages.padded(5000);

    /** Several packets long. */
    private static final byte[] TABLE = Regions.random(20_000);

    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong received = new AtomicLong();
    private final AtomicLong reads = new AtomicLong();
    private final Map<String, CompletableFuture<Void>> operations;
    private volatile boolean stopped;
    private volatile long lastArrivalNs;

    TwoWayLoad(Testbed bed, RdmaRuntime runtime, RdmaConnection connection) {
        RemoteRegion remote = swapGrants(connection, Regions.holding(bed, runtime, TABLE));
        Flux<Long> numbers = endless().takeWhile(number -> !stopped).doOnNext(number -> sent.incrementAndGet());
        Mono<Void> send = connection.send(numbers, MESSAGE).then(connection.completeSending());
        Flux<Long> receive = inOrder(connection.receive(MESSAGE)).doOnNext(number -> {
            received.incrementAndGet();
            lastArrivalNs = System.nanoTime();
        });
        Flux<byte[]> read = connection
                .read(remote, Codecs.bytes())
                .doOnNext(bytes -> {
                    Regions.assertSame(bytes, TABLE);
                    reads.incrementAndGet();
                    lastArrivalNs = System.nanoTime();
                })
                .repeat(() -> !stopped);
        operations = Map.of(
                "send", send.toFuture(),
                "receive", receive.then().toFuture(),
                "read", read.then().toFuture());
    }

    /** Lets the peer read the region, and returns what the peer grants in turn. */
    static RemoteRegion swapGrants(RdmaConnection connection, MemoryRegion region) {
        return connection
                .send(Mono.just(Regions.grant(connection, region, Access.READ).remote()), RemoteRegion.codec())
                .then(connection.receive(RemoteRegion.codec()).next())
                .block(LIMIT);
    }

    /** Waits until that many more have come. */
    void awaitProgress(int messageCount, int readCount) {
        long messageGoal = received.get() + messageCount;
        long readGoal = reads.get() + readCount;
        Await.until("messages and READs arrive", () -> {
            operations.values().forEach(operation -> operation.getNow(null));
            return received.get() >= messageGoal && reads.get() >= readGoal;
        });
    }

    /** Sends no more, and waits for the peer's last message. */
    void finish() {
        stopped = true;
        operations.values().forEach(Await::result);
    }

    Map<String, CompletableFuture<Void>> operations() {
        return operations;
    }

    long lastArrivalNs() {
        return lastArrivalNs;
    }

    long sent() {
        return sent.get();
    }

    long received() {
        return received.get();
    }

    long reads() {
        return reads.get();
    }
}
