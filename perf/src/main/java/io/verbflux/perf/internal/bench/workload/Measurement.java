package io.verbflux.perf.internal.bench.workload;

import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Text;
import java.util.List;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * The result of one timed run.
 *
 * @param fairness Jain's index of the senders' shares, which is 1 for a single sender
 */
public record Measurement(
        long messages, long elapsedNs, @Nullable Percentiles roundTrip, double fairness) {
    public Measurement(long messages, long elapsedNs, @Nullable Percentiles roundTrip) {
        this(messages, elapsedNs, roundTrip, 1);
    }

    /** Round-trip times, one for each of the {@link #RANKS}. */
    public record Percentiles(List<Long> timesNs) {
        /** The C program {@code pingpong} prints the same ones. */
        public static final List<Double> RANKS = List.of(50.0, 75.0, 90.0, 95.0, 99.0, 99.5, 99.9, 99.95, 99.99);

        static Percentiles of(Histogram histogram) {
            return new Percentiles(
                    RANKS.stream().map(histogram::getValueAtPercentile).toList());
        }

        public long p50Ns() {
            return at(50);
        }

        public long p99Ns() {
            return at(99);
        }

        public long p999Ns() {
            return at(99.9);
        }

        public long at(double rank) {
            return timesNs.get(RANKS.indexOf(rank));
        }
    }

    public static Measurement of(Counts counts) {
        return of(counts, 1);
    }

    /** Fails if the receiver saw a message out of order: such a run has no rate. */
    public static Measurement of(Counts counts, int senders) {
        if (counts.outOfOrder() != 0) {
            throw new IllegalStateException(
                    counts.outOfOrder() + " messages were lost, repeated, damaged or out of order");
        }
        return new Measurement(counts.messages(), counts.elapsedNs(), null, counts.fairness(senders));
    }

    public double messagesPerSecond() {
        return messages * 1e9 / Math.max(1, elapsedNs);
    }

    /** Adds the same JSON keys for every kind of work; the percentiles are null where none were measured. */
    public Report addTo(Report report, long sizeBytes) {
        Percentiles times = roundTrip;
        report.size("size", "size", sizeBytes)
                .value("p50_ns", times == null ? null : times.p50Ns())
                .value("p99_ns", times == null ? null : times.p99Ns())
                .value("p999_ns", times == null ? null : times.p999Ns());
        if (times != null) {
            report.line("round trip p50", Text.time((double) times.p50Ns()))
                    .line("round trip p99", Text.time((double) times.p99Ns()))
                    .line("round trip p99.9", Text.time((double) times.p999Ns()));
        }
        double rate = messagesPerSecond();
        return report.value("msgs_per_s", Math.round(rate))
                .line("rate", Text.count(rate) + " a second")
                .value("bytes_per_s", Math.round(rate * sizeBytes))
                .line("bandwidth", Text.bandwidth(rate * sizeBytes));
    }
}
