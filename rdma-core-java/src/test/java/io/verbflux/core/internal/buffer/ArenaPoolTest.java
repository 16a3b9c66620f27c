package io.verbflux.core.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

class ArenaPoolTest {
    private static final int KIB = 1024;

    private final BufferBudget budget = new BufferBudget(16 << 20);
    private final List<Integer> asked = new ArrayList<>();
    private final ArrayDeque<Consumer<Arena>> pending = new ArrayDeque<>();
    private final ArenaPool pool = ArenaPool.forSending(this::open, budget);
    private int closed;

    private void open(int bytes, Consumer<Arena> done) {
        asked.add(bytes);
        pending.add(done);
    }

    private void miss(int bytes) {
        assertThat(pool.tryTake(bytes)).isNull();
        pool.growFor(bytes);
    }

    private void grant() {
        pending.remove().accept(new Arena(new UnsafeBuffer(new byte[asked.get(asked.size() - 1)]), 1, () -> closed++));
    }

    @Test
    void itOpensOneArenaAtATimeAndOnlyAfterAMiss() {
        pool.growFor(KIB);
        assertThat(asked).isEmpty();
        miss(200 * KIB);
        miss(200 * KIB);
        grant();
        pool.growFor(200 * KIB);

        assertThat(asked).containsExactly(400 * KIB);
        assertThat(budget.reservedBytes()).isEqualTo(400 * KIB);
        assertThat(pool.tryTake(200 * KIB)).isNotNull();
    }

    @Test
    void eachRefusalHalvesTheRequestUntilTheNextTrim() {
        for (miss(64 * KIB); !pending.isEmpty(); miss(64 * KIB)) {
            pending.remove().accept(null);
        }
        assertThat(budget.reservedBytes()).isZero();

        pool.trim();
        miss(64 * KIB);

        assertThat(asked).containsExactly(256 * KIB, 128 * KIB, 64 * KIB, 256 * KIB);
    }

    @Test
    void sendersLeaveAQuarterOfTheShareForPulls() {
        assertThat(budget.pooled().tryTake(budget.pooled().capacityBytes() * 3 / 4))
                .isTrue();
        miss(KIB);
        assertThat(asked).isEmpty();

        ArenaPool pullArenas = ArenaPool.forPulling(this::open, budget);
        assertThat(pullArenas.tryTake(KIB)).isNull();
        pullArenas.growFor(KIB);

        assertThat(asked).hasSize(1);
    }

    @Test
    void anArenaIsTrimmedOnlyOnceItsBuffersAreBack() {
        miss(KIB);
        grant();
        Buffer buffer = pool.tryTake(KIB);
        assertThat(List.of(pool.trim(), pool.trim())).containsOnly(true);

        new BufferPool(KIB, budget).give(buffer);

        assertThat(pool.trim()).isFalse();
        assertThat(closed).isOne();
        assertThat(budget.reservedBytes()).isZero();
    }

    @Test
    void anArenaThatComesAfterTheEndIsClosedAndNotCounted() {
        miss(KIB);
        pool.close();
        grant();
        miss(KIB);

        assertThat(closed).isOne();
        assertThat(asked).hasSize(1);
        assertThat(budget.reservedBytes()).isZero();
    }
}
