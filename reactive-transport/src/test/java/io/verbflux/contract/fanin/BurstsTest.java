package io.verbflux.contract.fanin;

import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.core.internal.eventloop.BurstScheduler.BURST_BYTES;
import static io.verbflux.core.internal.eventloop.BurstScheduler.MAX_CACHED_CONNECTIONS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Tally;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codec;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** More connections on one loop than send at once. */
@Tag("slow")
class BurstsTest {
    private static final int PEERS = MAX_CACHED_CONNECTIONS + 76;
    /** Each fills a frame. */
    private static final Codec<Long> CODEC = padded(4000);

    private static final int BURST_FRAMES = BURST_BYTES / 4000;
    private static final long MESSAGES = 3L * BURST_FRAMES;

    @TestbedTest
    void everyBacklogArrivesInOrderThoughEachPeerHasOneThatIsStalled(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("stalled").inbox("flowing"));
        List<RdmaConnection> peers = connect(bed, server);
        Flood.awaitStall(
                peers.stream().map(peer -> Flood.of(peer, "stalled", CODEC)).toList());
        Tally tally = new Tally();

        Await.completion(
                Mono.when(server.receive("flowing", CODEC).doOnNext(tally).take(PEERS * MESSAGES), sendFromAll(peers)));

        assertThat(tally.counts()).hasSize(PEERS).containsOnly(MESSAGES);
    }

    @TestbedTest(Coverage.ONCE)
    void aGracefulEndDeliversTheBacklogsThatWait(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("flowing"));
        List<RdmaConnection> peers = connect(bed, server);
        Tally tally = new Tally();
        CompletableFuture<Void> received = server.receive("flowing", CODEC)
                .doOnNext(tally)
                .take(PEERS * MESSAGES)
                .then()
                .toFuture();
        CompletableFuture<Void> sent = sendFromAll(peers).toFuture();
        Await.until("a peer has had a slot", () -> tally.counts().stream().anyMatch(count -> count > BURST_FRAMES));

        Await.completion(Flux.fromIterable(peers)
                .flatMap(peer -> peer.disposeGracefully(Duration.ofHours(1)), PEERS)
                .then(Mono.when(Mono.fromFuture(sent), Mono.fromFuture(received))));

        assertThat(tally.counts()).hasSize(PEERS).containsOnly(MESSAGES);
    }

    @TestbedTest(Coverage.ONCE)
    void peersThatLeaveWhileTheyWaitHoldUpNoOther(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("flowing"));
        List<RdmaConnection> peers = connect(bed, server);
        Tally tally = new Tally();
        bed.own(server.receive("flowing", CODEC).subscribe(tally));
        List<Flood> floods = floodBeyondTheFirstBurst(peers);

        List<Flood> staying = floods.subList(50, PEERS);
        peers.subList(0, 50).forEach(RdmaConnection::dispose);

        floods.subList(0, 50).forEach(Flood::assertCutShort);
        long most = staying.stream().mapToLong(Flood::emitted).max().orElseThrow();
        Await.until(
                "the others go on", () -> staying.stream().allMatch(flood -> flood.emitted() > most + BURST_FRAMES));
    }

    /** Without bursts, each peer would send a few frames in every round. A busy host cuts some bursts short. */
    @TestbedTest(Coverage.ONCE)
    void mostPeersWaitWhileOthersSendTheirBursts(Testbed bed) {
        assumeFalse(Testbed.onKernel(), "in a guest, every burst is cut short");
        BoundServer server = bed.bind(bed.server().inbox("flowing"));
        List<RdmaConnection> peers = connect(bed, server);
        bed.own(server.receive("flowing", CODEC).subscribe());
        List<Flood> floods = floodBeyondTheFirstBurst(peers);

        Await.untilAsserted(() -> assertThat(countSenders(floods, 10 * PEERS)).isLessThan(PEERS / 2));
    }

    private static List<Flood> floodBeyondTheFirstBurst(List<RdmaConnection> peers) {
        List<Flood> floods =
                peers.stream().map(peer -> Flood.of(peer, "flowing", CODEC)).toList();
        Await.until("every peer needs a slot", () -> floods.stream().allMatch(flood -> flood.emitted() > BURST_FRAMES));
        return floods;
    }

    /** How many of them have a part in the next frames. */
    private static long countSenders(List<Flood> floods, long frames) {
        long[] before = floods.stream().mapToLong(Flood::emitted).toArray();
        long end = LongStream.of(before).sum() + frames;
        Await.until(
                "they go on", () -> floods.stream().mapToLong(Flood::emitted).sum() >= end);
        return IntStream.range(0, floods.size())
                .filter(peer -> floods.get(peer).emitted() > before[peer])
                .count();
    }

    private static List<RdmaConnection> connect(Testbed bed, BoundServer server) {
        RdmaClient client = bed.client(server.port()).runOn(bed.runtime(options -> options.loops(1)));
        return Stream.generate(() -> bed.connect(client)).limit(PEERS).toList();
    }

    private static Mono<Void> sendFromAll(List<RdmaConnection> peers) {
        return Flux.fromIterable(peers)
                .flatMap(peer -> peer.sendTo("flowing", numbers(MESSAGES), CODEC), PEERS)
                .then();
    }
}
