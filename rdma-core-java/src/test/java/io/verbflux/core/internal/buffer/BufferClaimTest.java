package io.verbflux.core.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.core.Codecs;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The slot's own short copies must do just what Agrona's do. */
class BufferClaimTest {
    private static final int START = 7;
    private static final int ROOM = 120;

    private final byte[] source = new byte[150];
    private final byte[] actual = new byte[200];
    private final BufferClaim slot = new BufferClaim();

    BufferClaimTest() {
        new Random(1).nextBytes(source);
        slot.wrap(actual, START, ROOM);
        slot.begin();
    }

    @Test
    void everyLengthIsCopiedWholeAndNoFurther() {
        UnsafeBuffer direct = new UnsafeBuffer(ByteBuffer.allocateDirect(source.length));
        direct.putBytes(0, source);
        UnsafeBuffer heap = new UnsafeBuffer(source);
        byte[] expected = new byte[actual.length];
        for (int length = 0; length <= ROOM - 3; length++) {
            for (int from = 0; from < 3; from++) {
                System.arraycopy(source, from, expected, START + 3, length);
                switch (from) {
                    case 0 -> slot.putBytes(3, source, from, length);
                    case 1 -> slot.putBytes(3, direct, from, length);
                    default -> slot.putBytes(3, heap, from, length);
                }
                assertThat(actual).isEqualTo(expected);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"itself,false", "itself,true", "view,false", "view,true", "array,false", "array,true"})
    void aCopyWithinTheSlotMayOverlap(String through, boolean isDirect) {
        slot.wrap(isDirect ? ByteBuffer.allocateDirect(ROOM) : ByteBuffer.allocate(ROOM));
        slot.begin();
        slot.putBytes(0, source, 0, 64);

        switch (through) {
            case "itself" -> slot.putBytes(8, slot, 0, 64);
            case "view" -> slot.putBytes(8, new UnsafeBuffer(slot), 0, 64);
            default -> slot.putBytes(8, slot.byteArray(), 0, 64);
        }

        byte[] moved = new byte[64];
        slot.getBytes(8, moved);
        assertThat(source).startsWith(moved);
    }

    @Test
    void aRangeOutsideEitherBufferMovesNoByte() {
        UnsafeBuffer view = new UnsafeBuffer(source);
        for (int[] bad : List.of(
                new int[] {-1, 0},
                new int[] {ROOM - 63, 0},
                new int[] {Integer.MAX_VALUE, 0},
                new int[] {0, -1},
                new int[] {0, source.length - 63},
                new int[] {0, Integer.MAX_VALUE})) {
            assertThatThrownBy(() -> slot.putBytes(bad[0], source, bad[1], 64))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThatThrownBy(() -> slot.putBytes(bad[0], view, bad[1], 64))
                    .isInstanceOf(IndexOutOfBoundsException.class);
        }
        slot.wrap(actual, START, 8);
        slot.begin();
        assertThatThrownBy(() -> slot.putBytes(Integer.MAX_VALUE, source, 0, 64))
                .isInstanceOf(IndexOutOfBoundsException.class);
        slot.wrap(actual, START, ROOM);
        slot.begin();
        assertThatThrownBy(() -> slot.putBytes(0, new byte[8], Integer.MAX_VALUE, 64))
                .isInstanceOf(IndexOutOfBoundsException.class);
        assertThat(actual).containsOnly(0);
    }

    @Test
    void anEncoderThatWrapsTheSlotElsewhereDoesNotMisplaceTheNextMessage() {
        slot.wrap(new byte[1]);
        slot.encode(Arrays.copyOf(source, 64), Codecs.bytes(), 64, 64, actual);

        assertThat(ByteBuffer.wrap(actual, 0, 64)).isEqualTo(ByteBuffer.wrap(source, 0, 64));
        assertThat(slot.wrapAdjustment()).isZero();
    }
}
