package io.verbflux.contract.fanin;

import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.Envelope;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Tally;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Codec;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.runtime.Engine;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class FanInTest {
    private static final Codec<Long> FRAMES = padded(Messages.FRAME_BYTES);

    @ContractTest(Coverage.DEVICES)
    void signalsAreSerialAndEachPeerIsInOrderOnSeveralLoops(Testbed bed) {
        BoundServer server = bed.bind(
                bed.server().runOn(bed.runtime(options -> options.loops(3))).inbox("all"));
        RdmaClient client = bed.client(server).runOn(bed.runtime(options -> options.loops(2)));
        int peers = scaled(12, 6);
        long count = scaled(5000, 300);
        Tally tally = new Tally();
        CompletableFuture<Void> sent = Flux.range(0, peers)
                .flatMap(peer -> Mono.usingWhen(
                        client.connect(),
                        connection -> connection.sendTo("all", numbers(count), int64()),
                        RdmaConnection::disposeGracefully))
                .then()
                .toFuture();

        Await.completion(server.receive("all", int64())
                .doOnNext(tally)
                .limitRate(100)
                .take(peers * count)
                .then());

        Await.result(sent);
        assertThat(tally.counts()).hasSize(peers).containsOnly(count);
    }

    @ContractTest(Coverage.DEVICES)
    void fragmentsOfSeveralPeersAreNotMixedUp(Testbed bed) {
        BoundServer server = bed.bind(
                bed.server().runOn(bed.runtime(options -> options.loops(2))).inbox("all"));
        Codec<Long> codec = padded(50_000);
        long count = scaled(60, 8);
        Tally tally = new Tally();
        CompletableFuture<Void> sent = Flux.fromIterable(bed.connect(server, 4))
                .flatMap(client -> client.sendTo("all", numbers(count), codec))
                .then()
                .toFuture();

        // A demand of one at a time must not strand the messages that are half built.
        Await.completion(server.receive("all", codec)
                .doOnNext(tally)
                .limitRate(1)
                .take(4 * count)
                .then());

        Await.result(sent);
        assertThat(tally.counts()).hasSize(4).containsOnly(count);
    }

    @ContractTest(Coverage.DEVICES)
    void peersWithABacklogGetEqualShares(Testbed bed) {
        assertEqualShares(bed, bed.serverRuntime());
    }

    @ContractTest
    void peersOnDifferentLoopsGetEqualShares(Testbed bed) {
        assertEqualShares(bed, bed.runtime(options -> options.loops(3)));
    }

    @ContractTest
    void aQuietPeerIsHeardWhileOthersFlood(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("all"));
        List<RdmaConnection> peers = bed.connect(server, 4);
        CompletableFuture<Long> heard = server.receive("all", int64())
                .map(Envelope::value)
                .filter(value -> value < 0)
                .next()
                .toFuture();
        List<Flood> floods = peers.stream()
                .skip(1)
                .map(peer -> Flood.of(peer, "all", int64()))
                .toList();
        Await.until("all flood", () -> floods.stream().allMatch(flood -> flood.emitted() > 1000));

        Await.completion(peers.get(0).sendTo("all", Mono.just(-1L), int64()));

        assertThat(Await.result(heard)).isEqualTo(-1);
    }

    @ContractTest(Coverage.DEVICES)
    void aStalledInboxHoldsUpNoOtherStreamOfTheSameConnection(Testbed bed) {
        Testbed.Pair pair =
                bed.pair(server -> server.inbox("stalled").inbox("flowing"), client -> client.initiatorDepth(1));
        Flood flood = Flood.of(pair.client(), "stalled", FRAMES).stalled();
        int count = scaled(2000, 200);

        CompletableFuture<Void> sent =
                pair.client().sendTo("flowing", numbers(count), FRAMES).toFuture();

        assertNumbers(
                pair.bound().receive("flowing", FRAMES).map(Envelope::value).take(count), count);
        Await.result(sent);
        assertCarriesMessages(pair.client(), pair.server());
        assertThat(flood.requested())
                .isLessThanOrEqualTo(pair.client().negotiated().sendWindow() + 256);
        assertNumbers(
                pair.bound().receive("stalled", FRAMES).map(Envelope::value).take(400), 400);
    }

    @ContractTest
    void aStalledInboxStaysWithinMaxBufferedBytesAndLeavesRoomToReassemble(Testbed bed) {
        long budgetBytes = 2 << 20;
        RdmaRuntime runtime = bed.runtime(options -> options.maxBufferedBytes(budgetBytes));
        BoundServer server =
                bed.bind(bed.server().runOn(runtime).inbox("stalled").inbox("flowing"));
        List<RdmaConnection> peers = bed.connect(server, scaled(12, 4));
        LongSupplier bufferedBytes = Engine.of(runtime)::bufferedBytes;

        Flood.awaitStall(
                peers.stream().map(peer -> Flood.of(peer, "stalled", FRAMES)).toList());
        assertThat(Await.settled(bufferedBytes)).isLessThanOrEqualTo(budgetBytes);

        Codec<Long> large = padded(512 << 10);
        CompletableFuture<Void> sent =
                peers.get(0).sendTo("flowing", numbers(3), large).toFuture();
        assertNumbers(
                server.receive("flowing", large)
                        .doOnNext(
                                message -> assertThat(bufferedBytes.getAsLong()).isLessThanOrEqualTo(budgetBytes))
                        .map(Envelope::value)
                        .take(3),
                3);
        Await.result(sent);

        Tally tally = new Tally();
        Await.completion(server.receive("stalled", FRAMES)
                .doOnNext(tally)
                .take(peers.size() * 200L)
                .then());
        assertThat(tally.counts()).hasSameSizeAs(peers);
        assertThat(bufferedBytes.getAsLong()).isLessThanOrEqualTo(budgetBytes);
    }

    @ContractTest
    void largeMessagesThatTogetherExceedTheBudgetTakeTurns(Testbed bed) {
        RdmaRuntime runtime = bed.runtime(options -> options.maxBufferedBytes(2 << 20));
        BoundServer server = bed.bind(bed.server().runOn(runtime).inbox("all"));
        Codec<Long> codec = padded(900_000);
        Tally tally = new Tally();
        CompletableFuture<Void> sent = Flux.fromIterable(bed.connect(server, 4))
                .flatMap(client -> client.sendTo("all", numbers(2), codec))
                .then()
                .toFuture();

        Await.completion(server.receive("all", codec)
                .doOnNext(tally)
                .doOnNext(message ->
                        assertThat(Engine.of(runtime).bufferedBytes()).isLessThanOrEqualTo(2 << 20))
                .take(8)
                .then());

        Await.result(sent);
        assertThat(tally.counts()).hasSize(4).containsOnly(2L);
    }

    private static void assertEqualShares(Testbed bed, RdmaRuntime runtime) {
        BoundServer server = bed.bind(bed.server().runOn(runtime).inbox("all"));
        int peers = scaled(8, 4);
        int backlog = 400;
        Codec<Long> codec = padded(scaled(Messages.FRAME_BYTES, 500));
        Await.completion(Flux.fromIterable(bed.connect(server, peers))
                .flatMap(client -> client.sendTo("all", numbers(backlog), codec)));
        Tally tally = new Tally();

        // Half of what waits, so that no peer's share is cut by its running dry.
        Await.completion(server.receive("all", codec)
                .doOnNext(tally)
                .take((long) peers * backlog / 2)
                .then());

        assertThat(tally.fairness(peers))
                .as("Jain's index of %s", tally.counts())
                .isGreaterThanOrEqualTo(0.95);
    }
}
