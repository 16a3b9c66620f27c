package io.verbflux.core.internal.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.EnumSet;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class SimulationTest {
    private static final String SEED_PROPERTY = "verbflux.simulation.seed";
    private static final int USUAL_SEEDS = 400;

    private final Set<Path> reached = EnumSet.noneOf(Path.class);

    @Test
    void everyInvariantHolds() {
        Long seed = Long.getLong(SEED_PROPERTY);
        if (seed != null) {
            run(seed);
        } else {
            assertThat(runAll(0, USUAL_SEEDS)).isGreaterThan(100L * USUAL_SEEDS);
            assertThat(reached).containsExactly(Path.values());
        }
    }

    @Test
    @Tag("slow")
    void everyInvariantHoldsForManyMoreSeeds() {
        assertThat(runAll(USUAL_SEEDS, 20_000)).isPositive();
    }

    @Test
    void aSeedReplaysTheSameRun() {
        assertThat(runAll(0, 20)).isEqualTo(runAll(0, 20));
    }

    private long runAll(long from, long to) {
        return LongStream.range(from, to).map(this::run).sum();
    }

    private long run(long seed) {
        Simulation simulation = new Simulation(seed);
        try {
            long delivered = simulation.run();
            reached.addAll(simulation.reached);
            return delivered;
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    e + " in " + simulation.scenario + ". Replay it with -Dtest=SimulationTest -D" + SEED_PROPERTY + "="
                            + seed,
                    e);
        }
    }
}
