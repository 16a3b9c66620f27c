package io.verbflux.core.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

class ArenaTest {
    private final Arena arena = new Arena(new UnsafeBuffer(new byte[1024]), 7, () -> {});

    private long offsetOf(Buffer buffer) {
        return buffer.memory.addressOffset() - arena.memory().addressOffset();
    }

    @Test
    void theLowestGapThatFitsIsUsed() {
        Buffer first = arena.tryTake(100);
        Buffer second = arena.tryTake(129);
        assertThat(offsetOf(second)).isEqualTo(128);
        arena.free(first);

        assertThat(offsetOf(arena.tryTake(129))).isEqualTo(384);
        assertThat(offsetOf(arena.tryTake(128))).isZero();
        assertThat(arena.tryTake(385)).isNull();
        assertThat(arena.tryTake(384).key()).isEqualTo(7);
    }

    @Test
    void buffersNeverOverlapAndAllRoomComesBack() {
        Random random = new Random(1);
        List<Buffer> out = new ArrayList<>();
        for (int step = 0; step < 2000; step++) {
            Buffer buffer = arena.tryTake(1 + random.nextInt(300));
            if (buffer == null) {
                arena.free(out.remove(random.nextInt(out.size())));
                continue;
            }
            assertThat(buffer.end).isZero();
            buffer.end = buffer.capacityBytes();
            assertThat(out)
                    .allMatch(other -> offsetOf(other) + other.end <= offsetOf(buffer)
                            || offsetOf(buffer) + buffer.end <= offsetOf(other));
            out.add(buffer);
        }
        out.forEach(arena::free);

        assertThat(arena.tryTake(1024)).isNotNull();
    }

    @Test
    void itIsIdleOnlyIfEmptyAndUnusedSinceTheLastCheck() {
        Buffer buffer = arena.tryTake(1);
        assertThat(List.of(arena.checkIdle(), arena.checkIdle())).containsOnly(false);
        arena.free(buffer);
        arena.free(arena.tryTake(1));

        assertThat(List.of(arena.checkIdle(), arena.checkIdle())).containsExactly(false, true);
    }
}
