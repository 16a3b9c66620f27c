package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectionLostException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A disconnect can overtake a device's acknowledgements. What they were for is then flushed, though it has arrived. */
class LateAcknowledgementTest {
    private static final byte[] MESSAGE = {7};

    private final LateRig sender = new LateRig();
    private final Rig peer = new Rig(false);
    private Collector collector;

    private static final class LateRig extends Rig {
        private long acknowledged;

        LateRig() {
            super(true);
        }

        @Override
        public long completed() {
            return acknowledged;
        }

        void acknowledge() {
            acknowledged = posted();
            wake();
        }
    }

    @BeforeEach
    void sendWithoutAcknowledgement() {
        Rig.connect(sender, peer);
        sender.acknowledge();
        collector = peer.subscribe(new Collector(Long.MAX_VALUE));
        sender.session.sendStream(0).trySend(MESSAGE, Codecs.bytes());
        Rig.exchange(sender, peer);
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, true", "true, true"})
    void anOrderlyEndReportsNoLoss(boolean senderCloses, boolean peerCloses) {
        CompletableFuture<Void> sendingCompleted = sender.session.ending().completeSending();
        if (senderCloses) {
            close(sender);
        }
        if (peerCloses) {
            close(peer);
        }
        Rig.exchange(sender, peer);
        if (!peer.session.ending().isAgreed()) {
            sender.acknowledge();
            Rig.exchange(sender, peer);
        }
        assertThat(peer.session.ending().isAgreed()).isTrue();

        disconnect();

        assertThat(collector.messages).containsExactly(MESSAGE);
        assertThat(sender.session.ending().closeFailure()).isNull();
        assertThat(sendingCompleted).isCompleted();
    }

    @Test
    void anAbruptEndReportsWhatWasNeverAcknowledged() {
        close(sender);
        close(peer);
        Rig.exchange(sender, peer);

        disconnect();

        assertThat(sender.session.ending().closeFailure()).isInstanceOf(ConnectionLostException.class);
    }

    private static void close(Rig rig) {
        Ending ending = rig.session.ending();
        ending.prepareClose(() -> new ConnectionLostException("this end closed it"));
        ending.close(() -> new ConnectionLostException("this end closed it"), null);
    }

    private void disconnect() {
        sender.session.ending().finish(() -> new ConnectionLostException("the peer disconnected"));
    }
}
