package io.verbflux.perf.internal.operator.stat;

import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Snapshot;
import io.verbflux.core.internal.counters.Stall;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A connection at two readings, {@code intervalNs} apart. */
record ConnectionView(Snapshot.Connection before, Snapshot.Connection now, long intervalNs) {
    /** How old the figures of a busy connection can be when they are read. */
    private static final long MAX_LAG_NS = TimeUnit.MILLISECONDS.toNanos(150);

    /** Flow control makes any busy connection wait now and then. */
    private static final double NOTABLE_SHARE = 0.1;

    double perSecond(Counter counter) {
        return 1e9 * perNs(now.get(counter) - before.get(counter));
    }

    /** The part of the interval that it spent waiting, from 0 to 1. */
    double share(Stall reason) {
        return Math.min(1, perNs(now.stalledNs(reason) - before.stalledNs(reason)));
    }

    /** The longest wait first. */
    List<Stall> heldBackBy() {
        return Stall.ALL.stream()
                .filter(reason -> share(reason) >= NOTABLE_SHARE)
                .sorted(Comparator.comparingDouble(this::share).reversed())
                .toList();
    }

    /** The samples' own times are exact, but an idle connection is not sampled. */
    private double perNs(long growth) {
        long sampledNs = now.sampledNs() - before.sampledNs();
        long elapsedNs =
                sampledNs > intervalNs - MAX_LAG_NS && sampledNs < intervalNs + MAX_LAG_NS ? sampledNs : intervalNs;
        return growth <= 0 || elapsedNs <= 0 ? 0 : (double) growth / elapsedNs;
    }
}
