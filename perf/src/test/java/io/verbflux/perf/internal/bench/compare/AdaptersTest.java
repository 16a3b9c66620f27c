package io.verbflux.perf.internal.bench.compare;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.perf.internal.bench.workload.BlockFetches;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.bench.workload.Scatter;
import io.verbflux.perf.internal.process.RuntimeSettings;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Both sides of a trial, in this process. */
@Timeout(120)
class AdaptersTest {
    private static final RuntimeSettings SETTINGS = new RuntimeSettings(Provider.EMBEDDED, Idle.ADAPTIVE, 1);

    @ParameterizedTest
    @EnumSource(names = {"SOCKETS", "VERBFLUX"})
    void pacedMessagesAreEchoedAndKeepToThePace(Implementation implementation) throws Exception {
        Measurement run = run(implementation, new Trial(Trial.Work.PACED, 64, Conditions.paced(1000, 0), SETTINGS));

        assertThat(run.messages()).isBetween(1L, 20L);
        assertThat(run.roundTrip().p50Ns()).isPositive();
    }

    @ParameterizedTest
    @CsvSource({"VERBFLUX_CALLS, LATENCY, 1", "VERBFLUX_REQUESTS, RATE, 256", "VERBFLUX_BESIDE_STREAMS, RATE, 4096"})
    void callsAreAnsweredAndCounted(Implementation implementation, Trial.Work work, long least) throws Exception {
        Measurement run = run(implementation, new Trial(work, 64, Conditions.USUAL, SETTINGS));

        assertThat(run.messages()).isGreaterThanOrEqualTo(least);
    }

    @ParameterizedTest
    @EnumSource(names = {"VERBFLUX", "VERBFLUX_CONTIGUOUS"})
    void scatteredBlocksAreReadAndCounted(Implementation implementation) throws Exception {
        Measurement run = run(implementation, new Trial(Trial.Work.SCATTER, 5000, Conditions.USUAL, SETTINGS));

        assertThat(run.messages()).isGreaterThanOrEqualTo(new Scatter(5000).blocks());
    }

    @Test
    void eachClientGetsABlock() throws Exception {
        Measurement run =
                run(Implementation.VERBFLUX, new Trial(Trial.Work.BLOCKS, 100_000, Conditions.USUAL, SETTINGS));

        assertThat(run.messages()).isGreaterThanOrEqualTo(BlockFetches.CLIENTS);
    }

    private static Measurement run(Implementation implementation, Trial trial) throws Exception {
        Adapter adapter = implementation.create();
        Adapter.Responder responder = adapter.respond(trial);
        try {
            Adapter.Driver driver = adapter.connect(trial, responder.address());
            try {
                return driver.workload().run(Duration.ofMillis(20));
            } finally {
                driver.resources().close();
            }
        } finally {
            responder.resources().close();
        }
    }
}
