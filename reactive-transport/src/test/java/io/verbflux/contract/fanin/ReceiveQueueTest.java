package io.verbflux.contract.fanin;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Resources;
import io.verbflux.contract.Tally;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.Device;
import io.verbflux.core.Feature;
import io.verbflux.core.Resource;
import io.verbflux.core.Transport;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Flux;
import reactor.test.StepVerifier;

class ReceiveQueueTest {
    @TestbedTest(Coverage.DEVICES)
    void peersShareTheServersReceiveQueuesWhereTheDeviceHasThem(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("orders"));
        Device device = bed.connect(server).device();
        int forOnePeer = sharedQueues(bed);

        bed.connect(server, 20);

        assertThat(sharedQueues(bed)).isEqualTo(forOnePeer);
        if (!device.supports(Feature.SHARED_RECEIVE_QUEUE)) {
            assertThat(forOnePeer).isZero();
        } else if (bed.variant() != Variant.IWARP) {
            assertThat(forOnePeer).isPositive();
        }
    }

    /** The embedded device pins nothing, so it has no such limit. */
    @TestbedTest(Coverage.ONCE)
    @Tag("kernel")
    void aPeerWhoseFloorCannotBeMetIsRefusedAndTheOthersCarryOn(Testbed bed) {
        BoundServer server = bed.bind(bed.server()
                .runOn(bed.runtime(options -> options.maxPinnedBytes(2 << 20)))
                .maxConnections(10_000)
                .inbox("all"));
        List<RdmaConnection> peers = new ArrayList<>();

        Throwable refusal = catchThrowable(() -> {
            while (peers.size() < 1000) {
                peers.add(bed.connect(server));
            }
        });

        assertThat(refusal)
                .isInstanceOfSatisfying(
                        ConnectFailedException.class,
                        failure -> assertThat(failure.reason()).isEqualTo(Reason.OVERLOADED));
        assertThat(peers).isNotEmpty();
        Await.completion(Flux.fromIterable(peers).flatMap(peer -> peer.sendTo("all", numbers(1), int64())));
        StepVerifier.create(server.receive("all", int64()).take(peers.size()))
                .expectNextCount(peers.size())
                .verifyComplete();
        peers.get(0).dispose();
        Await.untilAsserted(() -> bed.connect(server));
    }

    @ContractTest(Coverage.ONCE)
    void xrcOnADeviceWithoutItSaysToUseRc(Testbed bed) {
        if (!Testbed.onKernel()) {
            EmbeddedSettings.set("xrc", 0);
        }
        Testbed.Pair pair = bed.pair(server -> server, client -> client.transport(Transport.RC));
        assumeFalse(Testbed.onKernel() && pair.client().device().supports(Feature.XRC), "this card has XRC");

        assertFails(
                bed.client(pair.bound()).transport(Transport.XRC).connect(),
                UnsupportedFeatureException.class,
                "XRC",
                "Transport.RC");
        assertCarriesMessages(pair.client(), pair.server());
    }

    @TestbedTest(Coverage.ONCE)
    void rcAndXrcPeersFeedOneInbox(Testbed bed) {
        BoundServer server = bed.bind(bed.server().inbox("all"));
        Tally tally = new Tally();

        for (Transport transport : List.of(Transport.RC, Transport.XRC)) {
            Await.completion(
                    bed.connect(bed.client(server).transport(transport)).sendTo("all", numbers(20), int64()));
        }

        Await.completion(server.receive("all", int64()).doOnNext(tally).take(40).then());
        assertThat(tally.counts()).containsExactly(20L, 20L);
    }

    private static int sharedQueues(Testbed bed) {
        return Resources.of(bed.serverRuntime(), Resource.Kind.SHARED_RECEIVE_QUEUE)
                .size();
    }
}
