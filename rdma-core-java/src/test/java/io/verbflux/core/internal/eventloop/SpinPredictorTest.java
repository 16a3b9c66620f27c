package io.verbflux.core.internal.eventloop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.function.IntPredicate;
import org.junit.jupiter.api.Test;

class SpinPredictorTest {
    private static final int WAITS = 100_000;

    private final SpinPredictor predictor = new SpinPredictor();

    /** Returns how many of the waits began with a spin. */
    private int spinsIn(int waits, IntPredicate isShort) {
        int spins = 0;
        for (int wait = 0; wait < waits; wait++) {
            if (!predictor.shouldSpin()) {
                continue;
            }
            spins++;
            if (isShort.test(wait)) {
                predictor.onHit();
            } else {
                predictor.onMiss();
            }
        }
        return spins;
    }

    @Test
    void oneLongWaitAmongShortOnesDoesNotStopTheSpinning() {
        assertThat(spinsIn(WAITS, wait -> wait % 10 != 0)).isEqualTo(WAITS);
    }

    @Test
    void longWaitsAreHardlyEverSpunThrough() {
        assertThat(spinsIn(WAITS, wait -> false)).isBetween(1, WAITS / 200);
    }

    @Test
    void spinningStopsIfOnlyEveryOtherSpinFindsWork() {
        assertThat(spinsIn(WAITS, wait -> wait % 2 == 0)).isLessThan(WAITS / 50);
    }

    @Test
    void spinningResumesAfterAnyRunOfLongWaits() {
        spinsIn(WAITS, wait -> false);

        assertThat(spinsIn(WAITS, wait -> true)).isGreaterThanOrEqualTo(WAITS - SpinPredictor.MAX_SKIPS);
    }
}
