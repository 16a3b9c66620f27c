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
}
