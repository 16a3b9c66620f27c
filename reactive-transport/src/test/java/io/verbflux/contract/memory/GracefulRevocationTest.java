package io.verbflux.contract.memory;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.contents;
import static io.verbflux.contract.Regions.emptyOnClient;
import static io.verbflux.contract.Regions.grant;
import static io.verbflux.contract.Regions.onServer;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Access.WRITE;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.Grant;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Clocks;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Features;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Resources;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteAccessException;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Resource;
import io.verbflux.core.TransferBatch;
import io.verbflux.core.internal.rma.RemoteRange;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.subscriber.TestSubscriber;

class GracefulRevocationTest {
    private static final byte[] DATA = random(8192);

    private static void assertRevoked(Throwable failure) {
        assertThat(failure)
                .isInstanceOfSatisfying(
                        RemoteAccessException.class,
                        e -> assertThat(e.wasRevoked()).isTrue())
                .hasMessageContainingAll("revoked", "ask for a new grant");
    }

    private static void assertRevoked(Mono<?> operation) {
        assertRevoked(Await.failure(operation.toFuture()));
    }

    @ContractTest
    void laterOperationsFailAloneAndMoveNoByte(Testbed bed) {
        Pair pair = bed.pair();
        RdmaConnection client = pair.client();
        MemoryRegion region = onServer(bed, DATA);
        Grant grant = grant(pair.server(), region, READ, WRITE);
        RemoteRegion gone = RemoteRegion.fromBytes(grant.remote().toBytes());
        RemoteRegion kept = grant(pair.server(), region, READ).remote();
        MemoryRegion local = emptyOnClient(bed, DATA.length);

        Await.completion(Mono.when(grant.revokeGracefully(), grant.revokeGracefully()));

        assertRevoked(client.read(gone.slice(8, 8), int64()));
        assertRevoked(client.readChunks(gone, 100, bytes()).then());
        assertRevoked(client.write(local, gone));
        assertRevoked(
                client.readInto(TransferBatch.create().add(kept, 0, local, 0, 8).add(gone, 8, local, 8, 8)));
        assertThat(contents(local)).containsOnly(0);
        assertSame(client.read(kept, bytes()).block(LIMIT), DATA);
        Await.completion(grant.revokeGracefully());
        assertFails(client.read(Regions.unchecked(gone), bytes()), Features.refusal());
    }

    @ContractTest(Coverage.DEVICES)
    void aRevokedGrantWhoseKeyHasRecurredReachesNotItsSuccessor(Testbed bed) {
        Pair pair = bed.pair();
        MemoryRegion region = onServer(bed, DATA);
        Grant old = grant(pair.server(), region, READ);
        Await.completion(old.revokeGracefully());
        RemoteRange successor =
                RemoteRange.of(grant(pair.server(), region, READ).remote());
        RemoteRange stale = new RemoteRange(
                successor.address(),
                successor.rkey(),
                successor.size(),
                successor.rights(),
                RemoteRange.of(old.remote()).grantId());
        MemoryRegion local = emptyOnClient(bed, 16);

        assertRevoked(pair.client().read(stale, bytes()));
        assertRevoked(pair.client()
                .readInto(TransferBatch.create().add(successor, 0, local, 0, 8).add(stale, 8, local, 8, 8)));
        assertSame(pair.client().read(successor, bytes()).block(LIMIT), DATA);
    }

    @ContractTest
    void operationsThatHaveStartedFinishFirst(Testbed bed) {
        Pair pair = bed.pair();
        byte[] data = random(scaled(8, 1) * MIB);
        MemoryRegion region = onServer(bed, data);
        Grant grant = grant(pair.server(), region, READ);
        Mono<Void> evict =
                grant.revokeGracefully().doOnSuccess(done -> region.buffer().setMemory(0, data.length, (byte) 0));
        Mono<Boolean> matches = pair.client().read(grant.remote(), bytes()).map(read -> Arrays.equals(read, data));

        // The first read has the others subscribed on the loop, ahead of the notice.
        List<Boolean> results =
                Await.values(matches.thenMany(Flux.merge(matches, matches, matches, evict.then(Mono.empty()))));

        assertThat(results).containsExactly(true, true, true);
        assertRevoked(matches);
    }

    @ContractTest(Coverage.DEVICES)
    void aStalledSubscriberHoldsUpNoRevocation(Testbed bed) {
        Pair pair = bed.pair(server -> server.peerTimeout(Clocks.TIMEOUT), client -> client);
        Grant grant = grant(pair.server(), onServer(bed, DATA), READ);
        TestSubscriber<byte[]> stalled =
                TestSubscriber.builder().initialRequest(1).build();
        pair.client().readChunks(grant.remote(), 100, bytes()).subscribe(stalled);
        Await.until("a chunk is read", () -> stalled.getReceivedOnNext().size() == 1);

        Await.completion(grant.revokeGracefully());

        stalled.block(LIMIT);
        assertRevoked(stalled.expectTerminalError());
        assertThat(pair.client().isDisposed()).isFalse();
    }

    @TestbedTest(Coverage.ONCE)
    void aReadThatWaitsForMemoryHoldsUpNoRevocation(Testbed bed) {
        RdmaRuntime small = bed.runtime(builder -> builder.loops(1).maxBufferedBytes(8 * MIB));
        // On one loop, the notice comes within a few turns.
        Pair pair = bed.pair(server -> server.runOn(small), client -> client.runOn(small));
        MemoryRegion region = Regions.own(bed, small.allocate(2 * MIB));
        Mono<byte[]> other =
                pair.client().read(grant(pair.server(), region, READ).remote(), bytes());
        Grant grant = grant(pair.server(), region, READ);

        // The first read has the others subscribed on the loop. Each takes all of the memory in turn.
        Flux<byte[]> reads = Flux.range(0, 14).flatMap(i -> other);
        Mono<?> last = pair.client().read(grant.remote(), bytes());

        assertRevoked(other.then(Mono.whenDelayError(reads, last, grant.revokeGracefully())));
    }

    @ContractTest(Coverage.DEVICES)
    void aPeerThatDoesNotAnswerLosesTheGrantAfterThePeerTimeout(Testbed bed) {
        Pair pair = bed.pair(server -> server.peerTimeout(Clocks.TIMEOUT), client -> client);
        Grant grant = grant(pair.server(), onServer(bed, DATA), READ);
        CompletableFuture<Void> release = new CompletableFuture<>();
        CompletableFuture<Void> blocked = new CompletableFuture<>();
        bed.own(() -> release.complete(null));
        bed.own(pair.client()
                .receive(int64())
                .subscribe(
                        value -> {
                            blocked.complete(null);
                            release.join();
                        },
                        failure -> {}));
        Await.completion(pair.server().send(Mono.just(1L), int64()));
        Await.result(blocked);

        CompletableFuture<Void> revoked = grant.revokeGracefully().toFuture();

        Await.stays("it waits for the peer", () -> !revoked.isDone());
        Clocks.advanceUntil(bed.serverRuntime(), "it is revoked", revoked::isDone);
        release.complete(null);
        Await.result(revoked);
    }

    @ContractTest(Coverage.DEVICES)
    void itCompletesWhenTheConnectionEnds(Testbed bed) {
        Pair pair = bed.pair(server -> server.peerTimeout(Clocks.TIMEOUT), client -> client);
        Grant during = grant(pair.server(), onServer(bed, DATA), READ);
        Grant after = grant(pair.server(), onServer(bed, DATA), READ);

        Await.completion(Mono.when(pair.client().disposeGracefully(), during.revokeGracefully()));
        Await.completion(after.revokeGracefully());

        assertThat(Resources.of(bed.serverRuntime(), Resource.Kind.WINDOW)).isEmpty();
    }

    /** That is more than may be unanswered. */
    @TestbedTest(Coverage.ONCE)
    void thousandsEndAtOnceAndNewGrantsOfTheSameRangeWork(Testbed bed) {
        Pair pair = bed.pair();
        MemoryRegion region = onServer(bed, DATA);
        int count = scaled(5000, 100);
        Flux<Grant> grants = Flux.range(0, count).flatMap(i -> pair.server().grant(region, READ));
        List<Grant> old = Await.values(grants);

        Await.completion(Flux.fromIterable(old).flatMap(Grant::revokeGracefully, count));

        assertThat(Await.values(grants.flatMap(
                        grant -> pair.client().read(grant.remote().slice(0, 8), int64()))))
                .hasSize(count);
        assertRevoked(pair.client().read(old.get(0).remote(), bytes()));
        assertRevoked(pair.client().read(old.get(count - 1).remote(), bytes()));
    }
}
