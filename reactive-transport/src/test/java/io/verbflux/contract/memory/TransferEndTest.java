package io.verbflux.contract.memory;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.awaitIdle;
import static io.verbflux.contract.Regions.contents;
import static io.verbflux.contract.Regions.emptyOnClient;
import static io.verbflux.contract.Regions.grant;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.own;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Codecs.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbflux.Grant;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteAccessException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.AtomicBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

/** Whatever ends while transfers are in flight, each of them ends too, and no byte is wrong. */
class TransferEndTest {
    private static final byte[] DATA = random(scaled(MIB, 64 << 10));

    /** Readers of each kind that go on until something fails them. */
    private static final class Traffic {
        final Pair pair;
        final MemoryRegion source;
        final Grant grant;
        final MemoryRegion target;
        final AtomicBuffer landed;
        final CompletableFuture<?> copies;
        final CompletableFuture<?> reads;

        Traffic(Testbed bed) {
            pair = bed.pair();
            source = own(
                    bed,
                    bed.serverRuntime()
                            .register(ByteBuffer.allocateDirect(DATA.length)
                                    .put(DATA)
                                    .flip()));
            grant = grant(pair.server(), source, READ);
            target = emptyOnClient(bed, DATA.length);
            landed = target.buffer();
            AtomicLong copied = new AtomicLong();
            AtomicLong read = new AtomicLong();
            copies = repeat(
                    pair.client().readInto(grant.remote(), target).doOnSuccess(done -> copied.incrementAndGet()));
            reads = repeat(pair.client().read(grant.remote(), bytes()).doOnNext(bytes -> {
                assertSame(bytes, DATA);
                read.incrementAndGet();
            }));
            Await.until("transfers flow", () -> copied.get() > 0 && read.get() > 0);
        }

        private static CompletableFuture<?> repeat(Mono<?> operation) {
            return Flux.range(0, 1_000_000).flatMap(i -> operation, 4).then().toFuture();
        }

        /** Asserts that both kinds of reader fail with one of these, and that the target is left intact. */
        void assertEnds(Class<?>... failures) {
            assertThat(Await.failure(copies)).isInstanceOfAny(failures);
            assertThat(Await.failure(reads)).isInstanceOfAny(failures);
            awaitIdle(target);
            assertSame(bytes().decode(landed, 0, DATA.length), DATA);
        }
    }

    @ContractTest
    void theGrantIsRevoked(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        Await.completion(traffic.grant.revoke());
        traffic.source.buffer().setMemory(0, DATA.length, (byte) 0);
        traffic.assertEnds(RemoteAccessException.class, ConnectionLostException.class);
    }

    @ContractTest
    void theGrantedRegionIsClosed(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        traffic.source.close();
        traffic.assertEnds(RemoteAccessException.class, ConnectionLostException.class);
    }

    @ContractTest
    void theLocalRegionIsClosed(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        traffic.target.close();

        assertThat(Await.failure(traffic.copies))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("closed");
        awaitIdle(traffic.target);
        traffic.reads.cancel(false);
        assertSame(traffic.pair.client().read(traffic.grant.remote(), bytes()).block(LIMIT), DATA);
    }

    @ContractTest(Coverage.DEVICES)
    void theReaderDisposes(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        traffic.pair.client().dispose();
        traffic.assertEnds(ConnectionLostException.class);
    }

    @ContractTest
    void theOwnerClosesGracefully(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        Await.completion(traffic.pair.server().disposeGracefully(Await.QUIET));
        traffic.assertEnds(ConnectionLostException.class);
    }

    @ContractTest
    void theOwnersRuntimeCloses(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        bed.serverRuntime().close();

        traffic.assertEnds(RemoteAccessException.class, ConnectionLostException.class);
        assertThat(bed.serverRuntime().resources()).isEmpty();
        Await.completion(traffic.grant.revoke());
        assertFails(traffic.pair.server().grant(traffic.source, READ), IllegalStateException.class, "runtime");
    }

    @ContractTest
    void theReadersRuntimeCloses(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        bed.clientRuntime().close();

        assertThat(List.of(Await.failure(traffic.copies), Await.failure(traffic.reads)))
                .hasOnlyElementsOfTypes(ConnectionLostException.class, IllegalStateException.class);
        awaitIdle(traffic.target);
        assertThat(bed.clientRuntime().resources()).isEmpty();
        assertFails(traffic.pair.client().read(traffic.grant.remote(), bytes()), ConnectionLostException.class);
        assertThatIllegalStateException()
                .isThrownBy(() -> bed.clientRuntime().allocate(8))
                .withMessageContaining("closed");
    }

    @ContractTest
    void aStreamWithoutDemandHearsOfTheEnd(Testbed bed) {
        Pair pair = bed.pair();

        StepVerifier.create(pair.client().readChunks(offer(bed, pair, DATA, READ), 100, bytes()), 1)
                .expectNextCount(1)
                .then(pair.server()::dispose)
                .verifyError(ConnectionLostException.class);
    }

    @ContractTest
    void afterACancelledReadAnIdleRegionStaysAsItIsLeft(Testbed bed) {
        Traffic traffic = new Traffic(bed);
        traffic.copies.cancel(false);
        traffic.reads.cancel(false);
        // Behind this, no subscription that raced with the cancellation is still to come.
        traffic.pair.client().read(traffic.grant.remote().slice(0, 1), bytes()).block(LIMIT);

        for (int round = 0; round < scaled(50, 5); round++) {
            CompletableFuture<Void> copy = traffic.pair
                    .client()
                    .readInto(traffic.grant.remote(), traffic.target)
                    .toFuture();
            Await.pause(Duration.ofNanos(10_000L * round));
            copy.cancel(false);
            awaitIdle(traffic.target);
            traffic.landed.setMemory(0, DATA.length, (byte) 0);
            traffic.pair
                    .client()
                    .read(traffic.grant.remote().slice(0, 1), bytes())
                    .block(LIMIT);

            assertSame(contents(traffic.target), new byte[DATA.length]);
        }
    }
}
