package io.verbflux.core.internal.jni;

import static io.verbflux.core.internal.jni.TurnDescriptor.RECEIVES_OFFSET;
import static io.verbflux.core.internal.jni.TurnDescriptor.RESULT_COMPLETIONS;
import static io.verbflux.core.internal.jni.TurnDescriptor.RESULT_DRAINED;
import static io.verbflux.core.internal.jni.TurnDescriptor.RING_BYTES;
import static io.verbflux.core.internal.jni.TurnDescriptor.RING_OFFSET;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.ringbuffer.OneToOneRingBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The polling core writes the ring, and Agrona's own reader reads it. */
class CompletionRingTest {
    private static final int RECORD_BYTES = 64;
    private static final long FIRST_ID = 0x7654_3210_FFFF_FF00L;

    private final FailedQueuePair fixture = new FailedQueuePair();
    private final OneToOneRingBuffer ring =
            new OneToOneRingBuffer(new UnsafeBuffer(fixture.area, RING_OFFSET, RING_BYTES));
    private final long[] qpFields = new long[QueuePairDescriptor.FIELDS];
    private int posted;
    private int read;

    @BeforeEach
    void queryQueuePair() {
        assertThat(NativeVerbs.queryQp(fixture.qp, qpFields)).isZero();
    }

    @AfterEach
    void close() {
        fixture.close();
    }

    private int turn(int receives) {
        for (int i = 0; i < receives; i++) {
            fixture.describe(RECEIVES_OFFSET, i, fixture.qp, FIRST_ID + posted++);
        }
        return NativeLoop.turn(fixture.loop, receives, 0, 0, 0);
    }

    private void read(int limit) {
        ring.read((type, record, offset, length) -> expectNext(record, offset), limit);
    }

    private void expectNext(DirectBuffer record, int offset) {
        assertThat(record.getLong(offset + CompletionDescriptor.ID_OFFSET)).isEqualTo(FIRST_ID + read++);
        assertThat(record.getInt(offset + CompletionDescriptor.STATUS_OFFSET))
                .isEqualTo(CompletionDescriptor.STATUS_FLUSHED);
        assertThat(record.getInt(offset + CompletionDescriptor.QP_NUMBER_OFFSET))
                .isEqualTo((int) qpFields[QueuePairDescriptor.NUMBER]);
    }

    private void expectTheRestAndNoMore() {
        for (int turns = 0; turns < 100; turns++) {
            turn(0);
            read(Integer.MAX_VALUE);
        }
        assertThat(read).isEqualTo(posted);
        assertThat(turn(0)).isEqualTo(RESULT_DRAINED);
    }

    @Test
    void everyCompletionIsReadOnceAndInOrderAcrossManyWraps() {
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            turn(posted - read < 1000 ? random.nextInt(70) : 0);
            read(random.nextInt(80));
        }
        expectTheRestAndNoMore();
        assertThat(ring.consumerPosition()).isGreaterThan(100L * ring.capacity());
    }

    @Test
    void aFullRingLeavesCompletionsInTheirQueueAndSaysThatItIsNotDrained() {
        for (int i = 0; i < 4; i++) {
            assertThat(turn(200)).isEqualTo(RESULT_COMPLETIONS);
        }
        assertThat(ring.size()).isEqualTo(ring.capacity() - RECORD_BYTES);
        assertThat(turn(0)).isZero();
        read(1);
        assertThat(turn(0)).isEqualTo(RESULT_COMPLETIONS);
        assertThat(ring.size()).isEqualTo(ring.capacity() - RECORD_BYTES);
        expectTheRestAndNoMore();
    }
}
