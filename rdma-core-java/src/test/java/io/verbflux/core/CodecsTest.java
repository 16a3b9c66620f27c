package io.verbflux.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CodecsTest {
    private static final int OFFSET = 3;

    @ParameterizedTest
    @ValueSource(strings = {"", "a", "é", "€", "😀", "aé€😀"})
    void textSurvivesWhetherShortOrLong(String unit) {
        for (String text : new String[] {unit, unit.repeat(64), unit.repeat(65)}) {
            assertThat(decode(Codecs.utf8(), encode(Codecs.utf8(), text))).isEqualTo(text);
        }
    }

    @Test
    void aLongTextAsksForExactlyItsLength() {
        String text = "aé€😀".repeat(100);
        assertThat(Codecs.utf8().maxLength(text)).isEqualTo(text.getBytes(StandardCharsets.UTF_8).length);
    }

    @Test
    void malformedTextIsReplaced() {
        assertThat(decode(Codecs.utf8(), encode(Codecs.utf8(), "\ud83d".repeat(70))))
                .isEqualTo("?".repeat(70));
        assertThat(decode(Codecs.utf8(), new byte[] {'a', (byte) 0xFF})).isEqualTo("a\ufffd");
    }

    @Test
    void bytesAreCopied() {
        byte[] wire = {1, 2, 3};
        byte[] value = Codecs.bytes().decode(new UnsafeBuffer(wire), 0, wire.length);
        wire[0] = 9;
        assertThat(encode(Codecs.bytes(), value)).containsExactly(1, 2, 3);
    }

    @Test
    void aNumberIsEightLittleEndianBytes() {
        byte[] wire = encode(Codecs.int64(), 0x8007060504030201L);
        assertThat(wire).containsExactly(1, 2, 3, 4, 5, 6, 7, 0x80);
        assertThat(decode(Codecs.int64(), wire)).isEqualTo(0x8007060504030201L);
    }

    @Test
    void aNumberOfAnotherLengthIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> decode(Codecs.int64(), new byte[9]))
                .withMessageContainingAll("8 bytes", "has 9");
    }

    private static <T> byte[] encode(Codec<T> codec, T value) {
        byte[] room = new byte[OFFSET + codec.maxLength(value)];
        return Arrays.copyOfRange(room, OFFSET, OFFSET + codec.encode(value, new UnsafeBuffer(room), OFFSET));
    }

    private static <T> T decode(Codec<T> codec, byte[] message) {
        UnsafeBuffer in = new UnsafeBuffer(new byte[message.length + 2 * OFFSET]);
        in.putBytes(OFFSET, message);
        return codec.decode(in, OFFSET, message.length);
    }
}
