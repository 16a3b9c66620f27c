package io.verbflux.perf.internal.bench.compare;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;

/** What the page plots. An implementation has one colour throughout. */
final class Plots {
    private static final List<String> LABELLED_RANKS = List.of("50", "90", "99", "99.9", "99.99");

    private Plots() {}

    /** Each further nine takes the same width. */
    static Plot latencyByPercentile(RowResult row) {
        NavigableMap<Double, String> labels = new TreeMap<>();
        LABELLED_RANKS.forEach(rank -> labels.put(nines(Double.parseDouble(rank)), rank));
        String title = Text.name(row.row()) + ": round trip of " + Sizes.format(row.sizeBytes());
        Plot plot = new Plot(title, "percentile", labels, "ns");
        for (Implementation implementation : Implementation.values()) {
            List<Plot.Point> points = new ArrayList<>();
            for (double rank : Measurement.Percentiles.RANKS) {
                addPoint(points, nines(rank), row, implementation, run ->
                        (double) requireNonNull(run.measurement().roundTrip()).at(rank));
            }
            plot.add(implementation.title, style(implementation), points);
        }
        return plot;
    }

    static Plot rateBySize(List<RowResult> rows, Metric metric, String title) {
        NavigableMap<Integer, RowResult> bySize = new TreeMap<>();
        rows.stream()
                .filter(row -> row.row().work == Trial.Work.RATE && row.row().subject == Implementation.VERBFLUX)
                .forEach(row -> bySize.putIfAbsent(row.sizeBytes(), row));
        NavigableMap<Double, String> labels = new TreeMap<>();
        bySize.keySet().forEach(size -> labels.put(Math.log(size), Sizes.format(size)));
        Plot plot = new Plot(title, "message size", labels, metric == Metric.RATE ? "/s" : "B/s");
        for (Implementation implementation : Implementation.values()) {
            List<Plot.Point> points = new ArrayList<>();
            bySize.forEach(
                    (size, row) -> addPoint(points, Math.log(size), row, implementation, run -> metric.of(run, size)));
            plot.add(implementation.title, style(implementation), points);
        }
        return plot;
    }

    /** The cache line's round trips around each run, which show when the machine changed its state. */
    static Plot machineState(List<RowResult> rows) {
        List<Plot.Point> points = new ArrayList<>();
        rows.stream()
                .flatMap(row -> row.samples().all().stream())
                .map(run -> Spread.of(List.of((double) run.lineBeforeNs(), (double) run.lineAfterNs())))
                .forEach(lineTimes -> points.add(new Plot.Point(points.size() + 1, lineTimes)));
        NavigableMap<Double, String> labels = new TreeMap<>();
        for (int run : List.of(1, (points.size() + 1) / 2, points.size())) {
            labels.put((double) run, Integer.toString(run));
        }
        Plot plot = new Plot("A cache line's round trip, before and after each run", "run", labels, "ns");
        plot.add(Implementation.CACHE_LINE.title, style(Implementation.CACHE_LINE), points);
        return plot;
    }

    private static void addPoint(
            List<Plot.Point> points,
            double x,
            RowResult row,
            Implementation implementation,
            ToDoubleFunction<ProcessPair.Run> figure) {
        List<Sample> runs = row.samples().best(implementation);
        if (!runs.isEmpty()) {
            points.add(new Plot.Point(x, Spread.of(runs, run -> figure.applyAsDouble(run.run()))));
        }
    }

    private static String style(Implementation implementation) {
        return Text.name(implementation.isVerbflux() ? Implementation.VERBFLUX : implementation);
    }

    private static double nines(double rank) {
        return -Math.log10(1 - rank / 100);
    }
}
