package io.verbflux.core.internal.rma;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RecentIdsTest {
    private final RecentIds ids = new RecentIds();

    @Test
    void itKeepsTheLatestAndForgetsTheOldest() {
        int count = 5 * RecentIds.BLOCKS + 100;
        LongStream.rangeClosed(1, count).forEach(i -> ids.add(i * 100));

        assertThat(LongStream.rangeClosed(count - RecentIds.BLOCKS, count).filter(i -> !ids.contains(i * 100)))
                .isEmpty();
        assertThat(LongStream.rangeClosed(1, count)
                        .filter(i -> ids.contains(i * 100))
                        .count())
                .isLessThanOrEqualTo(2L * RecentIds.BLOCKS);
        assertThat(LongStream.rangeClosed(1, count).filter(i -> ids.contains(i * 100 + 1)))
                .isEmpty();
    }

    @Test
    void aMillionNeighboursAreAllKept() {
        LongStream.range(64, 1_000_064).forEach(ids::add);

        assertThat(LongStream.range(0, 1_000_100).filter(ids::contains).count()).isEqualTo(1_000_000);
    }
}
