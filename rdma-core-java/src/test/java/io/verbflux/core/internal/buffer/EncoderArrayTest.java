package io.verbflux.core.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.core.Encoder;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Consumer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Encoders that ask where their buffer is. */
class EncoderArrayTest {
    private static final int ROOM = 8;

    private final BufferClaim claim = new BufferClaim();

    /** One that does not start where its memory does. */
    private static Buffer buffer(boolean onHeap) {
        ByteBuffer memory = onHeap ? ByteBuffer.allocate(1024) : ByteBuffer.allocateDirect(1024);
        Arena arena = new Arena(new UnsafeBuffer(memory), 0, () -> {});
        Objects.requireNonNull(arena.tryTake(1));
        return Objects.requireNonNull(arena.tryTake(ROOM));
    }

    private byte[] encode(Buffer target, Consumer<MutableDirectBuffer> writer) {
        Encoder<String> encoder = new Encoder<>() {
            @Override
            public int maxLength(String value) {
                return ROOM;
            }

            @Override
            public int encode(String value, MutableDirectBuffer out, int offset) {
                writer.accept(out);
                return 3;
            }
        };
        byte[] message = new byte[claim.encode("", encoder, ROOM, ROOM, target)];
        target.memory.getBytes(0, message);
        return message;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void writesToTheArrayAndToTheViewAllCount(boolean onHeap) {
        byte[] message = encode(buffer(onHeap), out -> {
            out.putByte(0, (byte) 1);
            out.byteArray()[out.wrapAdjustment() + 1] = 2;
            out.putByte(2, (byte) 3);
        });

        assertThat(message).containsExactly(1, 2, 3);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theOffsetMayBeAskedForFirst(boolean onHeap) {
        byte[] message = encode(buffer(onHeap), out -> {
            int at = out.wrapAdjustment();
            Arrays.fill(out.byteArray(), at, at + 3, (byte) 7);
        });

        assertThat(message).containsExactly(7, 7, 7);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aViewOfItStaysRightWhenTheArrayIsAskedForLater(boolean onHeap) {
        byte[] message = encode(buffer(onHeap), out -> {
            UnsafeBuffer view = new UnsafeBuffer(out, 1, 2);
            assertThat(out.byteArray() != null).isEqualTo(onHeap);
            view.putByte(0, (byte) 5);
            out.putByte(2, (byte) 6);
        });

        assertThat(message).containsExactly(0, 5, 6);
    }

    @Test
    void aCopyCarriesNothingOfTheMessageBeforeEvenIfThatFailed() {
        assertThatThrownBy(() -> encode(buffer(false), out -> {
                    Arrays.fill(out.byteArray(), (byte) 9);
                    throw new ArithmeticException("broken");
                }))
                .hasMessage("broken");

        assertThat(encode(buffer(false), out -> out.byteArray()[out.wrapAdjustment()] = 1))
                .containsExactly(1, 0, 0);
    }
}
