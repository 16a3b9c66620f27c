package io.verbflux.perf.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.perf.internal.bench.workload.Measurement;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CountingTest {
    private final SequenceCounter counter = new SequenceCounter();
    private final UnsafeBuffer wire = new UnsafeBuffer(new byte[128]);

    @ParameterizedTest
    @ValueSource(ints = {1, 7, 8, 64})
    void eachMarkCountsFromTheOneBefore(int sizeBytes) {
        NumberedMessage message = new NumberedMessage(sizeBytes);
        deliver(message, 1000);
        assertThat(counter.mark().messages()).isEqualTo(1000);
        deliver(message, 5);
        assertThat(Measurement.of(counter.mark()).messages()).isEqualTo(5);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 64})
    void aLostMessageSpoilsTheRunEvenBeforeItsFirstMark(int sizeBytes) {
        NumberedMessage message = new NumberedMessage(sizeBytes);
        deliver(message, 3);
        message.next();
        deliver(message, 3);
        counter.mark();
        assertThatThrownBy(() -> Measurement.of(counter.mark())).hasMessageContaining("1 messages were lost");
    }

    @Test
    void fairnessIsJainsIndexAndCountsSilentPeers() {
        Counts twoEqualSenders = new Counts(20, 1, 0, 200);
        assertThat(twoEqualSenders.fairness(2)).isEqualTo(1);
        assertThat(twoEqualSenders.fairness(4)).isEqualTo(0.5);
        assertThat(new Counts(0, 1, 0, 0).fairness(4)).isZero();
    }

    private void deliver(NumberedMessage message, int count) {
        for (int i = 0; i < count; i++) {
            counter.count(wire, 3, message.next().copyTo(wire, 3));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 15, 16, 18})
    void aScanFindsOneWrongByteAnywhere(int wrongAt) {
        SequenceCounter scanner = new SequenceCounter(true);
        NumberedMessage message = new NumberedMessage(19);
        UnsafeBuffer buffer = new UnsafeBuffer(new byte[24]);
        scanner.count(buffer, 3, message.next().copyTo(buffer, 3));
        assertThat(scanner.mark().outOfOrder()).isZero();

        message.next().copyTo(buffer, 3);
        buffer.putByte(3 + wrongAt, (byte) 0);
        scanner.count(buffer, 3, 19);

        assertThat(scanner.mark().outOfOrder()).isOne();
    }
}
