package io.verbflux.core.internal.eventloop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimersTest {
    private final Timers timers = new Timers();

    @Test
    void skippingStopsAtTheNextDeadline() {
        long hourNs = TimeUnit.HOURS.toNanos(1);
        Timers.Moment start = timers.newMoment();
        timers.schedule(2 * hourNs, () -> {});

        assertThat(timers.skip(hourNs)).isEqualTo(hourNs);
        assertThat(timers.runDue()).isFalse();
        assertThat(timers.skip(5 * hourNs)).isBetween(hourNs / 2, hourNs);
        assertThat(timers.skip(hourNs)).isZero();
        assertThat(timers.runDue()).isTrue();
        assertThat(timers.skip(hourNs)).isEqualTo(hourNs);
        assertThat(start.elapsedNs()).isBetween(3 * hourNs, 4 * hourNs);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMomentLiesBetweenItsMarkAndTheThreadsNextLookAtTheClock(boolean goesToSleep) throws InterruptedException {
        Timers.Moment moment = timers.newMoment();
        for (int round = 0; round < 2; round++) {
            TimeUnit.MILLISECONDS.sleep(5);
            long beforeNs = System.nanoTime();
            moment.mark();
            if (goesToSleep) {
                assertThat(timers.sleepMs()).isEqualTo(-1);
            } else {
                assertThat(timers.runDue()).isFalse();
            }
            long afterNs = System.nanoTime();
            TimeUnit.MILLISECONDS.sleep(5);

            long leastNs = System.nanoTime() - afterNs;
            assertThat(moment.elapsedNs()).isBetween(leastNs, System.nanoTime() - beforeNs);
        }
    }
}
