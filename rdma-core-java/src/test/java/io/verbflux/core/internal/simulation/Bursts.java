package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.internal.eventloop.SendAllowance;
import io.verbflux.core.internal.stream.SendHost;
import java.util.Random;

/** Lets a lazy publisher emit in bursts of any length, with any pause between them. */
final class Bursts implements SendAllowance {
    private final SendHost host;
    private final Simulation simulation;
    private final Random random;
    private long bytesLeft = 1;
    private boolean isWaiting;

    Bursts(SendHost host, Simulation simulation, Random random) {
        this.host = host;
        this.simulation = simulation;
        this.random = random;
    }

    @Override
    public boolean mayRequest(long bytesInARow) {
        check(host.inLoop(), "a burst is asked for off the loop");
        if (bytesInARow == 0) {
            return true;
        }
        isWaiting = bytesLeft <= 0;
        simulation.reachIf(isWaiting, Path.WAITED_FOR_A_BURST);
        return !isWaiting;
    }

    @Override
    public void spend(long bytes) {
        bytesLeft -= bytes;
    }

    @Override
    public void reset() {
        isWaiting = false;
        bytesLeft = Scenario.oneOf(random, 1, 1000, 100_000, 100_000);
    }

    @Override
    public boolean isWaiting() {
        return isWaiting;
    }

    void begin() {
        reset();
        host.wake();
    }
}
