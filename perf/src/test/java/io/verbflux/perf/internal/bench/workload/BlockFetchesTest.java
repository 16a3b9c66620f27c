package io.verbflux.perf.internal.bench.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

class BlockFetchesTest {
    @Test
    void allClientsAskBeforeAnyHasItsBlockAndAllBlocksCount() {
        List<PingPong> waiting = new ArrayList<>();
        PingPong.Ping answerOnceBothAsk = client -> {
            waiting.add(client);
            if (waiting.size() == 2) {
                waiting.forEach(PingPong::onReply);
            }
        };
        BlockFetches fetches =
                new BlockFetches(List.of(new PingPong(answerOnceBothAsk), new PingPong(answerOnceBothAsk)));

        assertThat(fetches.run(Duration.ZERO).messages()).isEqualTo(2);
    }

    @Test
    void aShortOrRepeatedBlockFails() {
        UnsafeBuffer first = new UnsafeBuffer(new byte[16]);
        BlockFetches.Verifier verifier = new BlockFetches.Verifier(16);

        assertThat(verifier.verify(first, 0, 16)).isEqualTo(1);
        assertThatIllegalStateException()
                .isThrownBy(() -> verifier.verify(first, 0, 15))
                .withMessage("a block has 15 bytes, and not 16");
        assertThatIllegalStateException()
                .isThrownBy(() -> verifier.verify(first, 0, 16))
                .withMessageContaining("1 of them out of order");
    }
}
