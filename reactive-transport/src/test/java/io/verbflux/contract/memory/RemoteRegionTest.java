package io.verbflux.contract.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbflux.core.RemoteRegion;
import java.util.HexFormat;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

class RemoteRegionTest {
    private static final String WIRE = "01" + "07" + "0000" + "efcdab89" + "0807060504030281" + "0000000003000000";
    private static final RemoteRegion REGION = RemoteRegion.of(0x8102030405060708L, 0x89ABCDEF, 3L << 32);

    private static RemoteRegion decode(String hex) {
        return RemoteRegion.codec().decode(new UnsafeBuffer(HexFormat.of().parseHex("ff" + hex)), 1, hex.length() / 2);
    }

    @Test
    void theWireFormatNeverChanges() {
        byte[] out = new byte[RemoteRegion.codec().maxLength(REGION)];

        assertThat(RemoteRegion.codec().encode(REGION, new UnsafeBuffer(out), 0))
                .isEqualTo(24);
        assertThat(HexFormat.of().formatHex(out)).isEqualTo(WIRE);
        assertThat(decode(WIRE)).isEqualTo(REGION);
    }

    @Test
    void theDecoderRejectsWhatIsNoRegion() {
        assertThatIllegalArgumentException().isThrownBy(() -> decode("0102")).withMessageContainingAll("24", "has 2");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> decode("02" + WIRE.substring(2)))
                .withMessageContaining("version 2");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> decode(WIRE.substring(0, 32) + "ff".repeat(8)))
                .withMessageContaining("-1 bytes");
    }

    @Test
    void aSliceStaysWithinItsRegion() {
        RemoteRegion region = RemoteRegion.of(4096, 7, 100);

        assertThat(region.slice(10, 90).slice(5, 1)).isEqualTo(RemoteRegion.of(4111, 7, 1));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> region.slice(10, 91))
                .withMessageContainingAll("91", "10", "100");
        assertThatIllegalArgumentException().isThrownBy(() -> region.slice(-1, 1));
        assertThatIllegalArgumentException().isThrownBy(() -> region.slice(1, Long.MAX_VALUE));
        assertThatIllegalArgumentException().isThrownBy(() -> RemoteRegion.of(-8, 7, 9));
    }
}
