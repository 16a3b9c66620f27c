package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.buffer.BufferBudget.SMALL_MESSAGE_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.internal.buffer.BufferBudget;
import org.junit.jupiter.api.Test;

/** Small messages arrive while others hold the whole share for long ones. */
class ReserveTest {
    private Rig client;
    private Rig server;
    private Collector collector;

    private void sendBesideAFullShare(BufferBudget budget) {
        assertThat(budget.arriving().tryTake(budget.arriving().capacityBytes())).isTrue();
        client = new Rig(true);
        server = Rig.within(budget, false, 0);
        Rig.connect(client, server);
        collector = server.subscribe(new Collector(1));
        assertThat(client.session.sendStream(0).trySend(new byte[SMALL_MESSAGE_BYTES], Codecs.bytes()))
                .isTrue();
        Rig.exchange(client, server);
    }

    @Test
    void aMessageThatFoundTheReserveInUseArrivesOnceItIsFree() {
        BufferBudget budget = new BufferBudget(32L * SMALL_MESSAGE_BYTES);
        assertThat(budget.reserve().tryTake(1)).isTrue();
        sendBesideAFullShare(budget);
        assertThat(collector.messages).isEmpty();

        budget.reserve().giveBack(1);
        Rig.exchange(client, server);

        assertThat(collector.messages).hasSize(1);
        assertThat(budget.reserve().usedBytes()).isZero();
    }

    @Test
    void theReserveOfASmallBudgetStillTakesOneMessage() {
        sendBesideAFullShare(new BufferBudget(16L * SMALL_MESSAGE_BYTES));

        assertThat(collector.messages).hasSize(1);
    }
}
