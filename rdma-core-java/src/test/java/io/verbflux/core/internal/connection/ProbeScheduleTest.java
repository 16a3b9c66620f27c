package io.verbflux.core.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ProbeScheduleTest {
    /** Ten checks. */
    private static final PeerTimeout TIMEOUT = PeerTimeout.of(Duration.ofSeconds(5));

    @Test
    void aLoneConnectionIsProbedAtEachCheck() {
        assertThat(probes(1, check -> false)).hasSize(12);
    }

    @Test
    void manyAreProbedLessOftenButTwiceInATimeout() {
        assertThat(probes(300, check -> false)).containsExactly(3, 6, 9, 12);
        assertThat(probes(20_000, check -> false)).containsExactly(5, 10);
    }

    @Test
    void trafficPutsTheNextProbeOff() {
        assertThat(probes(300, check -> true)).isEmpty();
        assertThat(probes(300, check -> check <= 7)).containsExactly(9, 12);
    }

    /** Which of twelve checks send one. */
    private static List<Integer> probes(int connections, IntPredicate hadTraffic) {
        ProbeSchedule schedule = new ProbeSchedule(TIMEOUT);
        return IntStream.rangeClosed(1, 12)
                .filter(check -> schedule.isDue(hadTraffic.test(check), connections))
                .boxed()
                .toList();
    }
}
