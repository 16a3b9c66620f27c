package io.verbflux.contract.fanin;

import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Tally;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codec;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.internal.runtime.Engine;
import java.util.List;
import org.junit.jupiter.api.Tag;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

@Tag("slow")
class ThousandPeersTest {
    private static final int PEERS = 1000;
    private static final long MESSAGES = 2000;
    private static final Codec<Long> CODEC = padded(64);

    @TestbedTest
    void aStalledInboxLeavesTheOtherFlowingWithinTheBudgets(Testbed bed) {
        RdmaRuntime runtime = bed.serverRuntime();
        BoundServer server = bed.bind(bed.server().inbox("stalled").inbox("flowing"));
        List<RdmaConnection> peers = bed.connect(server, PEERS);
        Flood.awaitStall(
                peers.stream().map(peer -> Flood.of(peer, "stalled", CODEC)).toList());
        Tally tally = new Tally();

        Await.completion(Mono.when(
                server.receive("flowing", CODEC).doOnNext(tally).take(PEERS * MESSAGES),
                Flux.fromIterable(peers).flatMap(peer -> peer.sendTo("flowing", numbers(MESSAGES), CODEC), PEERS)));

        assertThat(tally.counts()).hasSize(PEERS).containsOnly(MESSAGES);
        assertThat(Engine.of(runtime).bufferedBytes()).isBetween(32L << 20, 256L << 20);
        assertThat(runtime.resources().stream()
                        .mapToLong(
                                resource -> Long.parseLong(resource.attributes().getOrDefault("buffer_bytes", "0")))
                        .sum())
                .isBetween(1L, 32L << 20);
    }
}
