package io.verbflux.core.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CreditPoolTest {
    private static final int FLOOR = 2;

    private final CreditPool creditPool = new CreditPool(100);

    private ReceiveWindow busyPeer() {
        ReceiveWindow receiveWindow = new ReceiveWindow("credits", FLOOR, 1000, creditPool);
        receiveWindow.setWanted(true);
        return receiveWindow;
    }

    /** The peer spends all that it has, and is granted more. */
    private static int cycle(ReceiveWindow receiveWindow) {
        int count = receiveWindow.remaining();
        receiveWindow.spend(count);
        receiveWindow.free(count);
        receiveWindow.refresh();
        receiveWindow.announce();
        return receiveWindow.remaining();
    }

    @Test
    void latecomersGetTheSameShareAsThePeerThatHadEverything() {
        ReceiveWindow first = busyPeer();
        assertThat(cycle(first)).isEqualTo(FLOOR + 100);
        List<ReceiveWindow> peers = List.of(busyPeer(), busyPeer(), first);
        peers.forEach(CreditPoolTest::cycle);
        assertThat(peers.stream().map(CreditPoolTest::cycle)).containsOnly(FLOOR + 33);
    }

    @Test
    void withMorePeersThanSurplusNoneIsFavoured() {
        List<ReceiveWindow> peers = Stream.generate(this::busyPeer).limit(101).toList();
        assertThat(peers.stream().map(CreditPoolTest::cycle)).containsOnly(FLOOR);
    }

    @Test
    void aFrozenPeerThatHoldsTheSurplusLeavesOthersTheirFloor() {
        ReceiveWindow frozen = busyPeer();
        cycle(frozen);
        ReceiveWindow other = busyPeer();
        assertThat(cycle(other)).isEqualTo(FLOOR);
        frozen.close();
        assertThat(cycle(other)).isEqualTo(FLOOR + 100);
    }

    @Test
    void aClosedWindowKeepsOnlyWhatCoversItsWaitingFrames() {
        ReceiveWindow receiveWindow = busyPeer();
        cycle(receiveWindow);
        receiveWindow.spend(FLOOR + 7);
        receiveWindow.close();
        assertThat(creditPool.lent()).isEqualTo(7);
        receiveWindow.forgive();
        receiveWindow.free(FLOOR + 7);
        receiveWindow.close();
        assertThat(creditPool.lent()).isZero();
    }

    @Test
    void countersWrapAroundTwiceWithoutLosingOrGainingACredit() {
        int max = 0xFFFF;
        CreditPool wide = new CreditPool(max);
        ReceiveWindow receiveWindow = new ReceiveWindow("credits", FLOOR, max, wide);
        SendWindow sendWindow = new SendWindow("credits", FLOOR);
        for (long total = 0; total < 2L << 32; total += max - FLOOR) {
            receiveWindow.setWanted(true);
            receiveWindow.refresh();
            assertThat(receiveWindow.isDue() && sendWindow.raiseTo(receiveWindow.announce()))
                    .isTrue();
            assertThat(sendWindow.available())
                    .isEqualTo(receiveWindow.remaining())
                    .isEqualTo(max);
            sendWindow.spend();
            int count = 1 + sendWindow.giveBack();
            receiveWindow.spend(count);
            receiveWindow.free(count);
        }
        assertThatThrownBy(() -> receiveWindow.spend(FLOOR + 1)).isInstanceOf(ProtocolViolation.class);
        receiveWindow.close();
        assertThat(wide.lent()).isZero();
    }
}
