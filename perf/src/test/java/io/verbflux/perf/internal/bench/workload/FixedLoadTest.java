package io.verbflux.perf.internal.bench.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Sinks;

/** Every bound on a time is a lower one, which a slow machine cannot break. */
class FixedLoadTest {
    private static final Duration RUN = Duration.ofMillis(100);
    private static final Duration LONG_LAG = Duration.ofMinutes(1);

    private final Sinks.Many<Integer> replies = Sinks.many().unicast().onBackpressureBuffer();
    private final AtomicInteger sent = new AtomicInteger();

    @Test
    void aStallCountsAgainstEveryMessageThatItDelays() {
        Measurement run =
                new FixedLoad(() -> echoAfterOneStall(RUN.multipliedBy(2)), replies.asFlux(), 1000, LONG_LAG).run(RUN);

        // Timed from when they were really sent, all but the first would have taken no time.
        assertThat(run.messages()).isEqualTo(100);
        assertThat(run.roundTrip().p50Ns()).isGreaterThan(RUN.toNanos());
    }

    @Test
    void itWaitsForTheTimetableAndNotForReplies() {
        Runnable answerAllAtTheEnd = () -> {
            if (sent.incrementAndGet() == 100) {
                for (int i = 0; i < 100; i++) {
                    replies.tryEmitNext(i).orThrow();
                }
            }
        };
        Measurement run = new FixedLoad(answerAllAtTheEnd, replies.asFlux(), 1000, LONG_LAG).run(RUN);

        assertThat(sent).hasValue(100);
        assertThat(run.elapsedNs()).isGreaterThanOrEqualTo(RUN.toNanos());
        assertThat(run.roundTrip().p99Ns()).isGreaterThan(RUN.toNanos() * 9 / 10);
    }

    @Test
    void aSenderThatFallsFarBehindGivesUpAndSaysWhatToChange() {
        FixedLoad load = new FixedLoad(() -> echoAfterOneStall(RUN), replies.asFlux(), 1000, Duration.ofMillis(10));
        assertThatIllegalStateException().isThrownBy(() -> load.run(RUN)).withMessageContaining("lower --rate");
    }

    @Test
    void aServerThatClosesFailsTheRun() {
        FixedLoad load = new FixedLoad(replies::tryEmitComplete, replies.asFlux(), 1000, LONG_LAG);
        assertThatIllegalStateException().isThrownBy(() -> load.run(RUN)).withMessageContaining("closed");
    }

    private void echoAfterOneStall(Duration stall) {
        long endNs = System.nanoTime() + (sent.getAndIncrement() == 0 ? stall.toNanos() : 0);
        while (System.nanoTime() - endNs < 0) {
            LockSupport.parkNanos(endNs - System.nanoTime());
        }
        replies.tryEmitNext(0).orThrow();
    }
}
