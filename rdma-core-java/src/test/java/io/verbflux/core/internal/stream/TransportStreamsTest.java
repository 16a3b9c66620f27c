package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.buffer.BufferBudget;
import org.junit.jupiter.api.Test;

class TransportStreamsTest {
    private final Rig client = Rig.within(new BufferBudget(16 << 20), true, 1);
    private final Rig server = Rig.within(new BufferBudget(16 << 20), false, 1);
    private boolean wantsMessages;

    @Test
    void aGracefulEndKeepsTheMessagesOfASubscriberThatOutlastsStream0s() {
        Rig.connect(client, server);
        Collector first = client.subscribe(new Collector(1));
        Collector slow = new Collector(0) {
            @Override
            public boolean hasDemand() {
                return wantsMessages;
            }
        };
        MessageSource input = client.session.transportStreams().get(0).input();
        input.attach(slow);
        assertThat(server.session.sendStream(1).trySend(7L, Codecs.int64())).isTrue();

        client.session.ending().close(() -> new ConnectionLostException("closed"), null);
        Rig.exchange(client, server);
        assertThat(first.ended).isTrue();
        wantsMessages = true;
        input.onDemand();
        Rig.exchange(client, server);

        assertThat(slow.messages).hasSize(1);
        assertThat(slow.ended).isTrue();
        assertThat(slow.failure).isNull();
    }
}
