package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.bench.workload.RoundTrips;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import java.time.Duration;

/** The timing of a transport that the caller's own thread drives. */
abstract class PolledDriver implements Workload {
    private final Trial trial;
    private final RoundTrips roundTrips = new RoundTrips();

    PolledDriver(Trial trial) {
        this.trial = trial;
    }

    /** Sends the next message, and waits for its echo. */
    abstract void roundTrip();

    /** Sends the next message, as soon as there is room. */
    abstract void send();

    /** Sends an empty message, and waits for the count. */
    abstract Counts mark();

    @Override
    public final Measurement run(Duration duration) {
        return trial.echoes() ? roundTrips.time(duration, this::roundTrip) : flood(duration);
    }

    private Measurement flood(Duration duration) {
        int burst = NumberedMessage.burstOf(trial.sizeBytes());
        mark();
        long startNs = System.nanoTime();
        do {
            sendBurst(burst);
        } while (System.nanoTime() - startNs < duration.toNanos());
        return Measurement.of(mark());
    }

    private void sendBurst(int count) {
        for (int i = 0; i < count; i++) {
            send();
        }
    }
}
