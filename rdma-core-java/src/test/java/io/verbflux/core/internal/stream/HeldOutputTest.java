package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.internal.buffer.BufferBudget;
import org.junit.jupiter.api.Test;

/** A server's connection that holds memory without progress, while another waits for it. */
class HeldOutputTest {
    @Test
    void aStalledStreamIsFoundThoughAnotherOfItsConnectionMoves() {
        BufferBudget budget = new BufferBudget(2 << 20);
        Rig client = Rig.within(new BufferBudget(2 << 20), true, 1);
        Rig server = Rig.within(budget, false, 1);
        Rig.connect(client, server);
        Collector keepAlives = client.subscribe(new Collector(Long.MAX_VALUE));
        assertThat(server.session.sendStream(1).trySend(new byte[1 << 20], Codecs.bytes()))
                .isTrue();
        assertThat(budget.sending().newAccount(true, () -> {}).mayTake(1 << 20)).isFalse();

        int silentChecks = 0;
        for (int i = 0; i < 5; i++) {
            server.session.sendStream(0).trySend(1L, Codecs.int64());
            Rig.exchange(client, server);
            silentChecks = server.session.checkHeldOutput();
        }

        assertThat(keepAlives.messages).hasSize(5);
        assertThat(silentChecks).isGreaterThanOrEqualTo(4);
    }
}
