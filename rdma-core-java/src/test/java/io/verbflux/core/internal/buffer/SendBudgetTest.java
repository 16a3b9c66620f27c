package io.verbflux.core.internal.buffer;

import static io.verbflux.core.internal.buffer.BufferBudget.SMALL_MESSAGE_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.internal.buffer.SendBudget.Account;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SendBudgetTest {
    private static final int SHARE_BYTES = 4 * SMALL_MESSAGE_BYTES;
    private static final int LIMIT_BYTES = 2 * SHARE_BYTES;
    private static final int HARD_LIMIT_BYTES = 6 * LIMIT_BYTES;
    private static final int LARGE_BYTES = SHARE_BYTES;

    private final SendBudget budget = new SendBudget(SHARE_BYTES, LIMIT_BYTES, HARD_LIMIT_BYTES);
    private int wakes;
    private final Account waiter = budget.newAccount(true, () -> wakes++);

    private Account holding(boolean isServer, long bytes) {
        Account account = budget.newAccount(isServer, () -> {});
        account.add(bytes);
        return account;
    }

    @Test
    void aStreamMayHoldAnEighthOfWhatIsFree() {
        assertThat(budget.streamLimitBytes()).isEqualTo(SHARE_BYTES / 8);
        holding(false, SHARE_BYTES / 2);
        assertThat(budget.streamLimitBytes()).isEqualTo(SHARE_BYTES / 16);
        holding(true, SHARE_BYTES);
        assertThat(budget.streamLimitBytes()).isZero();
    }

    @Test
    void onlyOtherServersOverdrawAServerAndNobodyAClient() {
        waiter.add(2 * LIMIT_BYTES);
        Account client = holding(false, 2 * LIMIT_BYTES);

        assertThat(waiter.mayTake(LARGE_BYTES)).isTrue();
        assertThat(client.mayTake(LARGE_BYTES)).isTrue();
        assertThat(holding(true, 0).mayTake(LARGE_BYTES)).isFalse();
    }

    @Test
    void beyondTheLimitAServerStillTakesItsEqualPartOfAQuarterMore() {
        SendBudget wide = new SendBudget(16 << 20, 32 << 20, 192 << 20);
        for (int i = 0; i < 7; i++) {
            wide.newAccount(true, () -> {}).add(8 << 20);
        }
        Account modest = wide.newAccount(true, () -> {});

        assertThat(modest.isOverdrawn(1 << 20)).isFalse();
        assertThat(modest.isOverdrawn((1 << 20) + 1)).isTrue();
        modest.add(1 << 20);
        assertThat(modest.isOverdrawn(SMALL_MESSAGE_BYTES + 1)).isTrue();
        assertThat(modest.isOverdrawn(SMALL_MESSAGE_BYTES)).isFalse();
    }

    @Test
    void aRequestMayBringLessAsTheRuntimeHoldsMoreThanTheLimit() {
        holding(false, LIMIT_BYTES);
        assertThat(budget.overshootBytes()).isEqualTo(LIMIT_BYTES);
        holding(true, LIMIT_BYTES - 1);
        assertThat(budget.overshootBytes()).isOne();
        holding(false, 2);
        assertThat(budget.overshootBytes()).isZero();
    }

    @Test
    void aRefusedConnectionIsWokenOnceWhenTheLimitIsKept() {
        Account holder = holding(true, LIMIT_BYTES + 2);
        assertThat(waiter.mayTake(LARGE_BYTES)).isFalse();
        waiter.afterPump();

        holder.add(-1);
        assertThat(wakes).isZero();
        holder.add(-1);
        holder.add(-1);

        assertThat(wakes).isOne();
        assertThat(waiter.mayTake(LARGE_BYTES)).isTrue();
    }

    @Test
    void nobodyIsHeldUpOnceTheWaiterStopsAsking() {
        Account holder = holding(true, LIMIT_BYTES + 1);
        assertThat(holder.holdsUpOthers()).isFalse();
        assertThat(waiter.mayTake(LARGE_BYTES)).isFalse();
        waiter.afterPump();
        assertThat(holder.holdsUpOthers()).isTrue();

        waiter.afterPump();

        assertThat(holder.holdsUpOthers()).isFalse();
    }

    @Test
    void holdersOfSmallMessagesAreBlamedOnlyIfNobodyHoldsMore() {
        List<Account> many = Stream.generate(() -> holding(true, SMALL_MESSAGE_BYTES))
                .limit(9)
                .toList();
        Account large = holding(true, SMALL_MESSAGE_BYTES + 1);
        Account twoFrames = holding(true, 8192);
        assertThat(waiter.mayTake(LARGE_BYTES)).isFalse();
        assertThat(large.holdsUpOthers()).isTrue();
        assertThat(many).noneMatch(Account::holdsUpOthers);

        large.add(-SMALL_MESSAGE_BYTES - 1);

        assertThat(waiter.mayTake(LARGE_BYTES)).isFalse();
        assertThat(many).allMatch(Account::holdsUpOthers);
        assertThat(twoFrames.holdsUpOthers()).isFalse();
    }
}
