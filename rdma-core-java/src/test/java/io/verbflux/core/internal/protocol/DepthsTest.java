package io.verbflux.core.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DepthsTest {
    private static final Depths CARD = new Depths(16, 16);

    @ParameterizedTest
    @CsvSource({"0, 0, 64", "1, 1, 64", "2, 2, 64", "5, 5, 160", "16, 16, 512", "100, 16, 512"})
    void eachEndGetsWhatItWantsUpToTheLimitWhateverTheOtherWants(int wanted, int depth, int window) {
        for (int other : new int[] {0, 1, 2, 5, 16, 100}) {
            Depths request = Depths.request(wanted, CARD);
            Depths server = Depths.reply(other, CARD, request);
            Depths client = request.accept(server);
            assertThat(new int[] {client.initiator(), server.responder()}).containsOnly(depth);
            assertThat(new int[] {client.sendWindow(), server.receiveWindow()}).containsOnly(window);

            request = Depths.request(other, CARD);
            server = Depths.reply(wanted, CARD, request);
            client = request.accept(server);
            assertThat(new int[] {server.initiator(), client.responder()}).containsOnly(depth);
            assertThat(new int[] {server.sendWindow(), client.receiveWindow()}).containsOnly(window);
        }
    }

    @ParameterizedTest
    @CsvSource({"128, 4, 16, 8, 8, 4", "2, 128, 3, 128, 2, 3", "16, 0, 16, 0, 0, 0", "999, 999, 999, 999, 254, 254"})
    void theSmallerDeviceBoundsEachDirection(
            int clientInit, int clientResp, int serverInit, int serverResp, int up, int down) {
        Depths request = Depths.request(1000, new Depths(clientInit, clientResp));
        Depths reply = Depths.reply(1000, new Depths(serverInit, serverResp), request);
        assertThat(reply).isEqualTo(new Depths(down, up));
        assertThat(request.accept(reply)).isEqualTo(new Depths(up, down));
    }

    @Test
    void theWindowStopsGrowingAtDepth32() {
        assertThat(new Depths(31, 254).sendWindow()).isEqualTo(992);
        assertThat(new Depths(31, 254).receiveWindow()).isEqualTo(1024);
    }

    @Test
    void aReplyAboveWhatWasOfferedIsRefused() {
        assertThatThrownBy(() -> CARD.accept(new Depths(17, 16)))
                .isInstanceOf(ProtocolViolation.class)
                .hasMessageContainingAll("17", "16");
    }
}
