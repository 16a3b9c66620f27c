package io.verbflux.perf.internal.compare;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.Measurement;
import io.verbflux.perf.internal.text.Text;

/** What is compared, and against what. */
public enum Work {
    LATENCY(Entrant.AERON),
    RATE(Entrant.AERON),
    READ(Entrant.MEMCPY);

    private final Entrant baseline;

    Work(Entrant baseline) {
        this.baseline = baseline;
    }

    Entrant baseline() {
        return baseline;
    }

    /** The figure that is compared. */
    double figure(Measurement measurement) {
        return this == LATENCY
                ? (double) requireNonNull(measurement.roundTrip()).p50Ns()
                : measurement.messagesPerSecond();
    }

    /** The figure's JSON key in a report of this work alone. */
    String metric() {
        return this == LATENCY ? "p50_ns" : "msgs_per_s";
    }

    String format(double figure, int sizeBytes) {
        return switch (this) {
            case LATENCY -> Text.time(figure);
            case RATE -> Text.count(figure) + "/s";
            case READ -> Text.bandwidth(figure * sizeBytes);
        };
    }
}
