package io.verbflux.perf.internal.bench.compare;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.text.Text;
import java.util.Locale;

/** A figure of a run. */
enum Metric {
    P50("p50_ns"),
    P99("p99_ns"),
    P999("p999_ns"),
    /** The CPU time of the responder's process, for each message. */
    SERVER_CPU("server_cpu_ns"),
    RATE("msgs_per_s"),
    BANDWIDTH("bytes_per_s"),
    /** Jain's index. A single sender has 1, so the ratio to that is the index itself. */
    FAIRNESS("fairness");

    private final String key;

    Metric(String key) {
        this.key = key;
    }

    /** The figure's JSON key in the other benchmarks. */
    String key() {
        return key;
    }

    double of(ProcessPair.Run run, int sizeBytes) {
        Measurement measurement = run.measurement();
        return switch (this) {
            case P50 -> (double) requireNonNull(measurement.roundTrip()).p50Ns();
            case P99 -> (double) requireNonNull(measurement.roundTrip()).p99Ns();
            case P999 -> (double) requireNonNull(measurement.roundTrip()).p999Ns();
            case SERVER_CPU -> (double) run.serverCpuNs() / Math.max(1, measurement.messages());
            case RATE -> measurement.messagesPerSecond();
            case BANDWIDTH -> measurement.messagesPerSecond() * sizeBytes;
            case FAIRNESS -> measurement.fairness();
        };
    }

    /** A kernel without schedstat gives no CPU times. */
    boolean isMissingFrom(ProcessPair.Run run) {
        return this == SERVER_CPU && run.serverCpuNs() <= 0;
    }

    String format(double figure) {
        return switch (this) {
            case P50, P99, P999, SERVER_CPU -> Text.time(figure);
            case RATE -> figure < 1e6 ? Text.count(figure) + "/s" : Text.decimal(figure / 1e6) + " M/s";
            case BANDWIDTH -> Text.bandwidth(figure);
            case FAIRNESS -> String.format(Locale.ROOT, "%.3f", figure);
        };
    }
}
