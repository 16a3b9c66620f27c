package io.verbflux.core.internal.multiplex;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.EnumSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

class MultiplexerSimulationTest {
    private static final String SEED_PROPERTY = "verbflux.multiplex.seed";
    private static final int SEEDS = Integer.getInteger("verbflux.multiplex.seeds", 100);

    @Test
    void streamsKeepTheirPromisesInAnyOrderOfEvents() {
        EnumSet<Simulation.Path> reached = EnumSet.noneOf(Simulation.Path.class);
        Long only = Long.getLong(SEED_PROPERTY);
        if (only != null) {
            new Simulation(only, reached).run();
            return;
        }
        for (int seed = 0; seed < SEEDS; seed++) {
            try {
                new Simulation(seed, reached).run();
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError(e + ". Replay it with -D" + SEED_PROPERTY + "=" + seed, e);
            }
        }
        assertEquals(Set.of(), EnumSet.complementOf(reached), "the paths that no seed reaches");
    }
}
