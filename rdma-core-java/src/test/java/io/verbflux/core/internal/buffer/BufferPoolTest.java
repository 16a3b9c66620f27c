package io.verbflux.core.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

class BufferPoolTest {
    private static final int FRAME_BYTES = 256;

    private final BufferBudget budget = new BufferBudget(1 << 20);
    private final BufferPool pool = new BufferPool(FRAME_BYTES, budget);

    @Test
    void aBufferIsWipedOnlyForAnotherOwner() {
        Buffer buffer = pool.takeLong(1000, 1);
        buffer.append(new UnsafeBuffer(new byte[] {7}), 0, 1);
        pool.give(buffer);
        assertThat(pool.takeLong(1000, 1)).isSameAs(buffer);
        assertThat(buffer.end).isZero();
        assertThat(buffer.memory.getByte(0)).isEqualTo((byte) 7);
        pool.give(buffer);

        assertThat(pool.takeLong(1000, 2)).isSameAs(buffer);
        assertThat(buffer.memory.byteArray()).containsOnly(0);
    }

    @Test
    void whatWasReceivedIsWipedEvenForTheOwnerBefore() {
        pool.give(pool.takeFrame(1));
        Buffer parked = pool.takeFrame(BufferPool.NO_OWNER);
        parked.memory.putByte(0, (byte) 7);
        pool.give(parked);

        assertThat(pool.takeFrame(1).memory.byteArray()).containsOnly(0);
    }

    @Test
    void aLongBufferHasAtMostAQuarterToSpare() {
        for (long bytes = 256; bytes <= Integer.MAX_VALUE; bytes += bytes / 7) {
            assertThat((long) BufferPool.longCapacity((int) bytes)).isBetween(bytes, bytes + bytes / 4);
        }
    }

    @Test
    void itKeepsNoMoreThanHalfOfItsShare() {
        List<Buffer> buffers = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            buffers.add(pool.takeLong(64 << 10, 1));
        }
        buffers.forEach(pool::give);

        assertThat(budget.reservedBytes()).isEqualTo(budget.pooled().capacityBytes() / 2);
    }

    @Test
    void aTrimLetsGoOfWhatWasNotUsedSinceTheLast() {
        Buffer frame = pool.takeFrame(1);
        pool.give(frame);
        pool.give(pool.takeLong(1000, 1));
        pool.trim();
        pool.give(pool.takeFrame(1));

        pool.trim();

        assertThat(budget.reservedBytes()).isEqualTo(FRAME_BYTES);
        assertThat(pool.takeFrame(1)).isSameAs(frame);
    }

    @Test
    void aClosedPoolKeepsNothing() {
        pool.give(pool.takeFrame(1));
        pool.close();
        pool.give(pool.takeFrame(1));

        assertThat(budget.reservedBytes()).isZero();
    }
}
