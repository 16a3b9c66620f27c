package io.verbflux.core.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class QuotaTest {
    private final Quota quota = new Quota(100);
    private final List<String> woken = new ArrayList<>();
    private final Quota.Claim holder = quota.newClaim(() -> woken.add("holder"));
    private final Quota.Claim large = quota.newClaim(() -> woken.add("large"));
    private final Quota.Claim small = quota.newClaim(() -> woken.add("small"));

    private void lineUp() {
        assertThat(holder.acquire(60)).isTrue();
        assertThat(large.acquire(90)).isFalse();
        assertThat(small.acquire(10)).isFalse();
    }

    @Test
    void aSmallClaimDoesNotOvertakeALargeOne() {
        lineUp();
        quota.giveBack(60);
        assertThat(woken).containsExactly("large", "small");
        assertThat(large.acquire(90)).isTrue();
        assertThat(quota.usedBytes()).isEqualTo(100);
    }

    @Test
    void leavingTheQueueLetsTheNextIn() {
        lineUp();
        large.cancel();
        assertThat(woken).containsExactly("small");
        assertThat(quota.usedBytes()).isEqualTo(70);
    }

    @Test
    void askingOrCancellingTwiceCountsOnce() {
        lineUp();
        assertThat(large.acquire(90)).isFalse();
        quota.giveBack(60);
        for (Quota.Claim claim : List.of(holder, large, large, small)) {
            claim.cancel();
        }
        assertThat(quota.usedBytes()).isZero();
        assertThat(large.acquire(100)).isTrue();
    }

    @Test
    void theBudgetRefusesAStreamWhoseFloorItCannotCover() {
        BufferBudget budget = new BufferBudget(1 << 20);
        assertThat(budget.tryReserveStreams((int) budget.maxStreams())).isTrue();
        assertThat(budget.tryReserveStreams(1)).isFalse();
        budget.releaseStreams(1);
        assertThat(budget.tryReserveStreams(1)).isTrue();
    }

    @Test
    void theLargestDefaultBudgetCoversTwentyThousandPeersWithTwoInboxes() {
        BufferBudget budget = new BufferBudget(1 << 30);

        for (int peer = 0; peer < 20_000; peer++) {
            assertThat(budget.tryReserveStreams(3)).isTrue();
        }

        assertThat(budget.maxStreams()).isEqualTo(63_550);
        assertThat(budget.reservedBytes()).isEqualTo(60_000 * BufferBudget.FLOOR_BYTES);
    }

    @Test
    void floorsBeyondTheirShareTakeOnlyWhatIsFreeOfThePooledOneAndGiveItBackFirst() {
        long floor = BufferBudget.FLOOR_BYTES;
        BufferBudget budget = new BufferBudget(4 * 8 * floor);
        assertThat(budget.pooled().tryTake(8 * floor)).isTrue();
        assertThat(budget.tryReserveStreams(7)).isTrue();
        assertThat(budget.tryReserveStreams(2)).isFalse();
        assertThat(budget.maxStreams()).isEqualTo(8);

        budget.pooled().giveBack(3 * floor);
        assertThat(budget.tryReserveStreams(4)).isTrue();
        assertThat(budget.tryReserveStreams(1)).isFalse();
        assertThat(budget.pooled().tryTake(1)).isFalse();
        assertThat(budget.maxStreams()).isEqualTo(11);
        assertThat(budget.reservedBytes()).isEqualTo(16 * floor);

        budget.releaseStreams(4);
        assertThat(budget.pooled().usedBytes()).isEqualTo(5 * floor);
        assertThat(budget.reservedBytes()).isEqualTo(12 * floor);
    }
}
