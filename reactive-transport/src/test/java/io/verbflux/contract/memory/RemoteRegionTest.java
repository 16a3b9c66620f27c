package io.verbflux.contract.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbflux.core.RemoteRegion;
import io.verbflux.core.internal.rma.RemoteRange;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.ObjectMapper;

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
    void aGrantsIdSharesThe24Bytes() {
        RemoteRegion region = new RemoteRange(0x1000, 7, (1L << 44) - 2, 5, 0x1_2345_6789_ABL);
        String wire = "02" + "b5a291" + "07000000" + "0010000000000000" + "feffffffffbf9a78";

        assertThat(HexFormat.of().formatHex(region.toBytes())).isEqualTo(wire);
        assertThat(decode(wire)).isEqualTo(region);
    }

    record Reply(long id, RemoteRegion block, List<RemoteRegion> more) {}

    @Test
    void jacksonCarriesARegionWithNoSetUp() {
        ObjectMapper mapper = new ObjectMapper();
        Reply reply = new Reply(1, new RemoteRange(4096, 7, 100, 1, 12_345), List.of(REGION));

        String json = mapper.writeValueAsString(reply);

        assertThat(json).contains(Base64.getEncoder().encodeToString(REGION.toBytes()));
        assertThat(mapper.readValue(json, Reply.class)).isEqualTo(reply);
    }

    @Test
    void theDecoderRejectsWhatIsNoRegion() {
        assertThatIllegalArgumentException().isThrownBy(() -> decode("0102")).withMessageContainingAll("24", "has 2");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> decode("03" + WIRE.substring(2)))
                .withMessageContaining("version 3");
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
