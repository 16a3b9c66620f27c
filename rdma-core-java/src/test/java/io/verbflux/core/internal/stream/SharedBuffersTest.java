package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import java.util.Arrays;
import org.agrona.MutableDirectBuffer;
import org.junit.jupiter.api.Test;

/** The connections of one loop encode into, and park in, the same chunks. */
class SharedBuffersTest {
    private static final int MESSAGES = 6;

    private static final Encoder<Integer> ALL_PADDING = new Encoder<>() {
        @Override
        public int maxLength(Integer length) {
            return length;
        }

        @Override
        public int encode(Integer length, MutableDirectBuffer out, int offset) {
            return length;
        }
    };

    private final BufferPool pool = new BufferPool(Rig.PAYLOAD_BYTES, new BufferBudget(16 << 20));

    @Test
    void paddingShowsNothingThatAnotherConnectionSentOrReceived() {
        Rig confidant = new Rig(true, pool);
        Rig itsPeer = new Rig(false, pool);
        Rig.connect(confidant, itsPeer);
        byte[] secret = new byte[200];
        Arrays.fill(secret, (byte) 's');
        for (int i = 0; i < MESSAGES; i++) {
            assertThat(confidant.session.sendStream(0).trySend(secret, Codecs.bytes()))
                    .isTrue();
        }
        Rig.exchange(confidant, itsPeer);
        Collector late = itsPeer.subscribe(new Collector(Long.MAX_VALUE));
        Rig.exchange(confidant, itsPeer);
        assertThat(late.messages).hasSize(MESSAGES);

        Rig sender = new Rig(true, pool);
        Rig other = new Rig(false);
        Rig.connect(sender, other);
        Collector seen = other.subscribe(new Collector(Long.MAX_VALUE));
        for (int i = 0; i < MESSAGES; i++) {
            assertThat(sender.session.sendStream(0).trySend(200, ALL_PADDING)).isTrue();
        }
        Rig.exchange(sender, other);
        assertThat(seen.messages)
                .hasSize(MESSAGES)
                .allSatisfy(message -> assertThat(message).hasSize(200).containsOnly(0));
    }
}
