package io.verbflux.perf.internal.bench.compare;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A row's runs, and which of them may be compared: those of one round, in the state that the row is reported for. */
final class Samples {
    record Pair(Sample ours, Sample theirs) {}

    private final Row row;
    private final long wantedStateNs;
    private final List<Sample> samples = new ArrayList<>();

    /** With a {@code wantedStateNs} of 0, the state is the one that most runs had. */
    Samples(Row row, long wantedStateNs) {
        this.row = row;
        this.wantedStateNs = wantedStateNs;
    }

    void add(Sample sample) {
        samples.add(sample);
    }

    List<Sample> all() {
        return samples;
    }

    /** An implementation's steady runs, or all of its runs if none was. */
    List<Sample> best(Implementation implementation) {
        double stateNs = stateNs();
        List<Sample> own = of(implementation);
        List<Sample> steady =
                own.stream().filter(sample -> isSteady(sample, stateNs)).toList();
        return steady.isEmpty() ? own : steady;
    }

    List<Pair> pairs(Implementation peer) {
        return pairs(row.subject, peer);
    }

    List<Pair> steadyPairs(Implementation peer) {
        return steadyPairs(row.subject, peer);
    }

    List<Pair> steadyPairs(Implementation one, Implementation peer) {
        double stateNs = stateNs();
        return pairs(one, peer).stream()
                .filter(pair -> isSteady(pair.ours(), stateNs) && isSteady(pair.theirs(), stateNs))
                .toList();
    }

    private List<Pair> pairs(Implementation one, Implementation peer) {
        return of(one).stream()
                .flatMap(ours -> of(peer).stream()
                        .filter(theirs -> theirs.round() == ours.round())
                        .map(theirs -> new Pair(ours, theirs)))
                .toList();
    }

    /**
     * An RDMA device's speed does not follow the cache line's, and a Soft-RoCE guest has only one core. Nor does the time
     * to wake a thread. The runs that measure that, and those of many peers, are too long to stay in one state.
     */
    private boolean isSteady(Sample sample, double stateNs) {
        if (row.subject == Implementation.VERBFLUX_VERBS) {
            return sample.run().isQuiet();
        }
        return (row.conditions.sleeps() || row == Row.MANY_PEERS) ? sample.isUndisturbed() : sample.isSteadyAt(stateNs);
    }

    private List<Sample> of(Implementation implementation) {
        return samples.stream()
                .filter(sample -> sample.implementation() == implementation)
                .toList();
    }

    private double stateNs() {
        if (wantedStateNs > 0) {
            return (double) wantedStateNs;
        }
        return samples.stream()
                .map(Sample::lineNs)
                .sorted()
                .max(Comparator.comparingLong(stateNs -> samples.stream()
                        .filter(sample -> sample.isSteadyAt(stateNs))
                        .count()))
                .orElse(0.0);
    }
}
