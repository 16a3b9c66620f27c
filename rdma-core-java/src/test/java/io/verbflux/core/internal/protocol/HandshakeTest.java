package io.verbflux.core.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The recorded bytes are wire version 2. Changing them needs a new version. */
class HandshakeTest {
    private static final ConnectParams CONNECT_PARAMS = new ConnectParams(
            ConnectParams.Kind.XRC,
            new Depths(5, 200),
            4224,
            16 << 20,
            0x0807060504030201L,
            new Floors(2, 1, 2),
            130,
            0xABCD,
            50000,
            0x8001,
            131);
    private static final String RECORDED_PARAMS =
            "56464c58 02 01 05 c8 80100000 00000001 0102030405060708 02 01 02 82 cdab0000 50c3 0180 83";

    private static byte[] hex(String digits) {
        return HexFormat.of().parseHex(digits.replace(" ", ""));
    }

    @Test
    void connectParamsHaveTheirRecordedBytesAndSurvivePadding() {
        assertThat(HandshakeDescriptor.encode(CONNECT_PARAMS)).isEqualTo(hex(RECORDED_PARAMS));
        assertThat(HandshakeDescriptor.decodeParams(Arrays.copyOf(hex(RECORDED_PARAMS), 196)))
                .isEqualTo(CONNECT_PARAMS);
    }

    @ParameterizedTest
    @CsvSource({"RC, 0", "XRC, 1", "XRC_RETURN, 2"})
    void eachKindOfConnectParamsHasItsRecordedCode(ConnectParams.Kind kind, byte code) {
        byte[] recorded = hex(RECORDED_PARAMS);
        recorded[5] = code;
        ConnectParams connectParams = HandshakeDescriptor.decodeParams(recorded);

        assertThat(connectParams.kind()).isEqualTo(kind);
        assertThat(HandshakeDescriptor.encode(connectParams)).isEqualTo(recorded);
    }

    @ParameterizedTest
    @CsvSource({
        "0, 0, only one of the two ends speaks verbflux",
        "4, 1, wire version 1 and the other only version 2",
        "4, 3, wire version 3 and the other only version 2",
        "5, 3, unknown transport 3",
        "9, 0, buffers of 128 bytes",
        "15, 0, messages of 0",
        "15, 128, messages of -2147483648",
        "24, 0, no first credits",
        "25, 0, no first credits",
        "26, 0, no first credits"
    })
    void foreignNewerOrMalformedParamsAreRefusedWithTheirReason(int offset, int value, String why) {
        byte[] bytes = hex(RECORDED_PARAMS);
        bytes[offset] = (byte) value;
        assertIncompatible(bytes, why);
    }

    @ParameterizedTest
    @CsvSource({"1, 1, 1, true, true", "1, 0, 1, false, true", "1, 1, 0, true, false", "254, 1, 1, false, false"})
    void anEndPullsIfBothHaveTheFeatureAndItHasDepth(
            int peersFeatures, int initiator, int responder, boolean pulls, boolean peerPulls) {
        byte[] peer = hex(RECORDED_PARAMS);
        peer[34] = (byte) peersFeatures;

        NegotiatedParams params = new NegotiatedParams(
                true, new Depths(initiator, responder), CONNECT_PARAMS, HandshakeDescriptor.decodeParams(peer));

        assertThat(params.pulls()).isEqualTo(pulls);
        assertThat(params.peerPulls()).isEqualTo(peerPulls);
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "3, 3", "255, 125"})
    void bothEndsSettleOnTheTransportStreamsThatBothWantAndThatHaveANumber(int wanted, int settled) {
        byte[] bytes = hex(RECORDED_PARAMS);
        bytes[27] = 0;
        bytes[36] = (byte) wanted;
        ConnectParams client = HandshakeDescriptor.decodeParams(bytes);
        Depths depths = new Depths(1, 1);

        assertThat(new NegotiatedParams(true, depths, client, CONNECT_PARAMS).transportStreams())
                .isEqualTo(settled);
        assertThat(new NegotiatedParams(false, depths, CONNECT_PARAMS, client).transportStreams())
                .isEqualTo(settled);
    }

    @Test
    void missingOrTruncatedParamsAreRefused() {
        assertIncompatible(new byte[0], "speaks verbflux");
        assertIncompatible(Arrays.copyOf(hex(RECORDED_PARAMS), 20), "malformed");
    }

    private static void assertIncompatible(byte[] connectParams, String why) {
        assertThatThrownBy(() -> HandshakeDescriptor.decodeParams(connectParams))
                .hasMessageContaining(why)
                .isInstanceOfSatisfying(
                        ConnectFailedException.class,
                        e -> assertThat(e.reason()).isEqualTo(Reason.INCOMPATIBLE));
    }

    @Test
    void aRefusalHasItsRecordedBytes() {
        assertThat(HandshakeDescriptor.encodeRefusal(true, "full")).isEqualTo(hex("56464c58 02 01 04 66756c6c"));
        assertThat(HandshakeDescriptor.decodeRefusal(hex("56464c58 01 01 04 66756c6c 0000"))
                        .reason())
                .isEqualTo(Reason.OVERLOADED);
    }

    @Test
    void aNewerServersRefusalIsReadableAndCannotForgeALogLine() {
        ConnectFailedException refusal = HandshakeDescriptor.decodeRefusal(hex("56464c58 09 00 04 6e6f0a21"));
        assertThat(refusal.reason()).isEqualTo(Reason.INCOMPATIBLE);
        assertThat(refusal).hasMessage("the server refused: no\\u000a!");
    }

    @Test
    void aForeignRefusalSaysSo() {
        ConnectFailedException refusal = HandshakeDescriptor.decodeRefusal(hex("6e6f"));
        assertThat(refusal.reason()).isEqualTo(Reason.INCOMPATIBLE);
        assertThat(refusal).hasMessageContaining("does not speak verbflux");
    }

    @Test
    void theEmptyRefusalOfAListenerThatClosesMayBeRetried() {
        for (int length : new int[] {0, 148}) {
            ConnectFailedException refusal = HandshakeDescriptor.decodeRefusal(new byte[length]);
            assertThat(refusal.reason()).isEqualTo(Reason.UNREACHABLE);
            assertThat(refusal).hasMessageContainingAll("shutting down", "does not speak verbflux");
        }
    }

    @Test
    void aLongRefusalIsCutToWhatARejectCarries() {
        assertThat(HandshakeDescriptor.encodeRefusal(false, "x".repeat(1000))).hasSize(148);
    }

    @Test
    void anInboxTableHasItsRecordedBytes() {
        InboxTable inboxTable =
                new InboxTable(List.of(new InboxTable.Entry("a", 0x0102), new InboxTable.Entry("é", 7)));
        byte[] recorded = hex("02010000 01 61 07000000 02 c3a9");
        assertThat(inboxTable.encode()).isEqualTo(recorded);
        assertThat(InboxTable.decode(recorded, 2)).isEqualTo(inboxTable);
        assertThat(List.of(inboxTable.streamOf("a"), inboxTable.streamOf("é"), inboxTable.streamOf("b")))
                .containsExactly(1, 2, 0);
        assertThatThrownBy(() -> InboxTable.decode(recorded, 3)).isInstanceOf(ProtocolViolation.class);
    }
}
