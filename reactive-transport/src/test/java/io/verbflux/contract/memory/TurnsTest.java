package io.verbflux.contract.memory;

import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.emptyOnClient;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Access.WRITE;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The order in which operations end shows the order in which they were posted. */
class TurnsTest {
    private static final int LONG_BYTES = scaled(32, 3) * MIB;

    /** Subscribes to all in one turn of the loop, and gives their indexes in the order of their ends. */
    private static List<Integer> endOrder(Pair pair, RemoteRegion any, List<Mono<?>> operations) {
        return Await.values(pair.client()
                .read(any.slice(0, 1), bytes())
                .thenMany(Flux.range(0, operations.size())
                        .flatMap(i -> operations.get(i).then(Mono.just(i)))));
    }

    @ContractTest(Coverage.DEVICES)
    void shortReadsPassLongOnesAndKeepTheirOwnOrder(Testbed bed) {
        Pair pair = bed.pair();
        RdmaConnection client = pair.client();
        RemoteRegion remote = offer(bed, pair, random(LONG_BYTES), READ);
        Mono<Long> word = client.read(remote.slice(0, 8), int64());
        Mono<Void> direct = client.readInto(remote, emptyOnClient(bed, LONG_BYTES));

        assertThat(endOrder(pair, remote, List.of(direct, word, word, word))).containsExactly(1, 2, 3, 0);
        assertThat(endOrder(pair, remote, List.of(client.read(remote, bytes()), word)))
                .containsExactly(1, 0);
    }

    @ContractTest(Coverage.DEVICES)
    void aLongReadEndsThoughShortOnesNeverStop(Testbed bed) {
        Pair pair = bed.pair();
        RemoteRegion remote = offer(bed, pair, random(LONG_BYTES), READ);
        AtomicInteger words = new AtomicInteger();
        Mono<Long> word = pair.client().read(remote.slice(0, 8), int64());

        Await.completion(Flux.range(0, 100_000)
                .flatMap(i -> word, 64)
                .doOnNext(value -> words.incrementAndGet())
                .takeUntilOther(pair.client().read(remote, bytes()))
                .then());

        assertThat(words.get()).isBetween(1, 50_000);
    }

    @ContractTest(Coverage.DEVICES)
    void nothingPassesAWriteAndAWritePassesNothing(Testbed bed) {
        Pair pair = bed.pair();
        RdmaConnection client = pair.client();
        RemoteRegion remote = offer(bed, pair, random(LONG_BYTES), READ, WRITE);
        MemoryRegion local = emptyOnClient(bed, LONG_BYTES);
        Mono<Long> word = client.read(remote.slice(0, 8), int64());
        Mono<Void> longRead = client.readInto(remote, local);
        Mono<Void> shortWrite = client.write(local.slice(0, 8), remote);

        assertThat(endOrder(pair, remote, List.of(longRead, shortWrite, word, client.write(local, remote), word)))
                .containsExactly(0, 1, 2, 3, 4);
        assertThat(endOrder(pair, remote, List.of(shortWrite, longRead, word, shortWrite)))
                .containsExactly(0, 2, 1, 3);
    }

    @TestbedTest(Coverage.ONCE)
    void aReadThatWaitsForMemoryHoldsUpNeitherItsHolderNorAShortOne(Testbed bed) {
        RdmaRuntime small = bed.runtime(builder -> builder.maxBufferedBytes(16 * MIB));
        Pair pair = bed.pair(server -> server, client -> client.runOn(small));
        RemoteRegion remote = offer(bed, pair, random(12 * MIB), READ);
        List<Mono<?>> reads =
                new ArrayList<>(Collections.nCopies(5, pair.client().read(remote, bytes())));
        reads.add(pair.client().read(remote.slice(0, 8), int64()));

        assertThat(endOrder(pair, remote, reads)).containsExactly(5, 0, 1, 2, 3, 4);
        assertThat(endOrder(pair, remote, Collections.nCopies(24, reads.get(0))))
                .hasSize(24);
    }
}
