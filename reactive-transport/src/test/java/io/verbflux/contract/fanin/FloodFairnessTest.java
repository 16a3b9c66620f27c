package io.verbflux.contract.fanin;

import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.BoundServer;
import io.verbflux.Envelope;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;

/** Many peers flood one inbox, and also a second that is stalled and has taken what window it could. */
class FloodFairnessTest {
    private static final Codec<Long> CODEC = padded(64);
    private static final long MESSAGES_EACH_ROUND = 2500;
    private static final int ROUNDS = 8;
    private static final double FAIR = 0.99;

    @TestbedTest
    void aHundredPeersGetEqualShares(Testbed bed) {
        assertEqualShares(bed, 100);
    }

    @TestbedTest(Coverage.ONCE)
    @Tag("slow")
    void aThousandPeersGetEqualShares(Testbed bed) {
        assertEqualShares(bed, 1000);
    }

    private static void assertEqualShares(Testbed bed, int peers) {
        BoundServer server = bed.bind(bed.server()
                .runOn(bed.runtime(options -> options.maxBufferedBytes(256L * MIB * peers / 1000)))
                .inbox("stalled")
                .inbox("flowing"));
        List<RdmaConnection> clients = bed.connect(server, peers);
        Flood.awaitStall(clients.stream()
                .flatMap(client -> Stream.of(Flood.of(client, "stalled", CODEC), Flood.of(client, "flowing", CODEC)))
                .toList());
        Rounds rounds = new Rounds(peers);

        Await.completion(server.receive("flowing", CODEC).takeUntil(rounds).then());

        assertThat(rounds.indexes).as("Jain's index of each round").anyMatch(index -> index >= FAIR);
    }

    /**
     * Is true after the first fair round, or else after the last. The first peers to send got wide windows, and spend
     * them in the early rounds. A lasting advantage shows in every round.
     */
    private static final class Rounds implements Predicate<Envelope<Long>> {
        private final List<Double> indexes = new CopyOnWriteArrayList<>();
        private final Map<RdmaConnection, long[]> counts = new HashMap<>();
        private final int peers;
        private long messages;

        Rounds(int peers) {
            this.peers = peers;
        }

        @Override
        public boolean test(Envelope<Long> envelope) {
            counts.computeIfAbsent(envelope.connection(), peer -> new long[1])[0]++;
            if (++messages < peers * MESSAGES_EACH_ROUND) {
                return false;
            }
            double squares = counts.values().stream()
                    .mapToDouble(count -> (double) count[0] * count[0])
                    .sum();
            double index = (double) messages * messages / (peers * squares);
            indexes.add(index);
            counts.clear();
            messages = 0;
            return index >= FAIR || indexes.size() == ROUNDS;
        }
    }
}
