package io.verbflux.perf.internal.bench.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class PacedRoundTripsTest {
    private PacedRoundTrips roundTrips;

    @Test
    void theSleepBeforeASendIsNotTimedAndTheWaitForItsReplyIs() throws InterruptedException {
        roundTrips = new PacedRoundTrips(20, () -> later(10, roundTrips::onReply));

        Measurement run = roundTrips.run(Duration.ofMillis(1));

        assertThat(run.messages()).isEqualTo(1);
        // The histogram rounds to three digits.
        long withoutSleepNs = (run.elapsedNs() - 50_000_000) * 101 / 100;
        assertThat(run.roundTrip().p50Ns()).isBetween(10_000_000L, withoutSleepNs);
    }

    @Test
    void withoutAPaceOnlyOneMessageIsUnanswered() throws InterruptedException {
        AtomicInteger unanswered = new AtomicInteger();
        roundTrips = new PacedRoundTrips(0, () -> {
            assertThat(unanswered.incrementAndGet()).isEqualTo(1);
            later(1, () -> {
                unanswered.decrementAndGet();
                roundTrips.onReply();
            });
        });

        assertThat(roundTrips.run(Duration.ofMillis(20)).messages()).isPositive();
        assertThat(unanswered).hasValue(0);
    }

    @Test
    void aClosedConnectionFailsTheRun() {
        roundTrips = new PacedRoundTrips(1000, () -> later(1, roundTrips::onClose));

        assertThatIllegalStateException()
                .isThrownBy(() -> roundTrips.run(Duration.ofMillis(1)))
                .withMessage("the server closed the connection");
    }

    private static void later(long millis, Runnable action) {
        CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS).execute(action);
    }
}
