package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.Encoder;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The frame is the encoder's view, so an encoder can wrap it around other memory. */
class OpenFrameTest {
    private final byte[] array = new byte[8192];
    private final ByteBuffer direct = ByteBuffer.allocateDirect(8192);
    private final UnsafeBuffer other = new UnsafeBuffer(array);

    private final List<Consumer<MutableDirectBuffer>> wraps = List.of(
            out -> out.wrap(array),
            out -> out.wrap(array, 0, 8),
            out -> out.wrap(direct),
            out -> out.wrap(direct, 0, 8),
            out -> out.wrap(other),
            out -> out.wrap(other, 0, 8),
            out -> out.wrap(new UnsafeBuffer(direct).addressOffset(), 8));

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aViewThatWasWrappedElsewhereMisplacesNoLaterMessage(boolean afterReturning) {
        Rig client = new Rig(true);
        Rig server = new Rig(false);
        Collector collector = server.subscribe(new Collector(Long.MAX_VALUE));
        Rig.connect(client, server);
        SendStream stream = client.session.sendStream(0);
        AtomicReference<MutableDirectBuffer> kept = new AtomicReference<>();

        for (Consumer<MutableDirectBuffer> wrap : wraps) {
            stream.write(new byte[] {1}, new Encoder<>() {
                @Override
                public int maxLength(byte[] value) {
                    return 1;
                }

                @Override
                public int encode(byte[] value, MutableDirectBuffer out, int offset) {
                    out.putBytes(offset, value);
                    kept.set(out);
                    if (!afterReturning) {
                        wrap.accept(out);
                    }
                    return 1;
                }
            });
            if (afterReturning) {
                wrap.accept(kept.get());
            } else {
                assertThat(kept.get().capacity()).isZero();
            }
            stream.write(new byte[] {2, 3}, Codecs.bytes());
            Rig.exchange(client, server);

            assertThat(kept.get()).isInstanceOf(OpenFrame.class);
            assertThat(collector.messages).containsExactly(new byte[] {1}, new byte[] {2, 3});
            collector.messages.clear();
        }
        assertThat(array).containsOnly(0);
        assertThat(direct).isEqualTo(ByteBuffer.allocate(direct.capacity()));
    }
}
