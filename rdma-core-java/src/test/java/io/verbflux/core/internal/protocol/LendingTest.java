package io.verbflux.core.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LendingTest {
    private static final int FLOOR = 2;

    private final Lender lender = new Lender(100);

    private Loan busyPeer() {
        Loan loan = new Loan("credits", FLOOR, 1000, lender);
        loan.setWanted(true);
        return loan;
    }

    /** The peer spends all that it has, and is granted more. */
    private static int cycle(Loan loan) {
        int count = loan.remaining();
        loan.spend(count);
        loan.free(count);
        loan.refresh();
        loan.announce();
        return loan.remaining();
    }

    @Test
    void latecomersGetTheSameShareAsThePeerThatHadEverything() {
        Loan first = busyPeer();
        assertThat(cycle(first)).isEqualTo(FLOOR + 100);
        List<Loan> peers = List.of(busyPeer(), busyPeer(), first);
        peers.forEach(LendingTest::cycle);
        assertThat(peers.stream().map(LendingTest::cycle)).containsOnly(FLOOR + 33);
    }

    @Test
    void withMorePeersThanSurplusNoneIsFavoured() {
        List<Loan> peers = Stream.generate(this::busyPeer).limit(101).toList();
        assertThat(peers.stream().map(LendingTest::cycle)).containsOnly(FLOOR);
    }

    @Test
    void aFrozenPeerThatHoldsTheSurplusLeavesOthersTheirFloor() {
        Loan frozen = busyPeer();
        cycle(frozen);
        Loan other = busyPeer();
        assertThat(cycle(other)).isEqualTo(FLOOR);
        frozen.close();
        assertThat(cycle(other)).isEqualTo(FLOOR + 100);
    }

    @Test
    void aClosedLoanKeepsOnlyWhatCoversItsWaitingFrames() {
        Loan loan = busyPeer();
        cycle(loan);
        loan.spend(FLOOR + 7);
        loan.close();
        assertThat(lender.lent()).isEqualTo(7);
        loan.forgive();
        loan.free(FLOOR + 7);
        loan.close();
        assertThat(lender.lent()).isZero();
    }

    @Test
    void countersWrapAroundTwiceWithoutLosingOrGainingACredit() {
        int max = 0xFFFF;
        Lender wide = new Lender(max);
        Loan loan = new Loan("credits", FLOOR, max, wide);
        Allowance allowance = new Allowance("credits", FLOOR);
        for (long total = 0; total < 2L << 32; total += max - FLOOR) {
            loan.setWanted(true);
            loan.refresh();
            assertThat(loan.isDue() && allowance.raiseTo(loan.announce())).isTrue();
            assertThat(allowance.available()).isEqualTo(loan.remaining()).isEqualTo(max);
            allowance.spend();
            int count = 1 + allowance.giveBack();
            loan.spend(count);
            loan.free(count);
        }
        assertThatThrownBy(() -> loan.spend(FLOOR + 1)).isInstanceOf(ProtocolViolation.class);
        loan.close();
        assertThat(wide.lent()).isZero();
    }
}
