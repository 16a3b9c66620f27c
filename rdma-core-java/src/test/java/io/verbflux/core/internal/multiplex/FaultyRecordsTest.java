package io.verbflux.core.internal.multiplex;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class FaultyRecordsTest {
    private static final int SEEDS = Integer.getInteger("verbflux.multiplex.seeds", 100);

    @Test
    void faultyRecordsCauseOnlyAViolationAndHoldBoundedMemory() {
        int violations = 0;
        int messages = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            RecordsFuzzer fuzzer = new RecordsFuzzer(most -> random.nextInt(most + 1));
            try {
                fuzzer.run();
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError(e + ", with the seed " + seed, e);
            }
            violations += fuzzer.wasViolated ? 1 : 0;
            messages += fuzzer.messages;
        }
        assertTrue(violations > SEEDS / 4, violations + " violations");
        assertTrue(messages > 10 * SEEDS, messages + " messages");
    }
}
