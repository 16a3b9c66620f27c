package io.verbflux.perf.internal.compare;

import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * One kind of work on verbflux and on its baseline. A machine's speed can change from one second to the next, so each
 * ratio comes from two adjacent runs, and the result is the median of those ratios.
 */
public final class Comparison {
    private static final int UNCOUNTED_ROUNDS = 3;
    private static final String ROW = "%-8s %8s %15s  %-8s %15s %7s  %s%n";

    private final Trial trial;
    private final List<Double> ours = new ArrayList<>();
    private final List<Double> theirs = new ArrayList<>();
    private String provider = "";

    private Comparison(Trial trial) {
        this.trial = trial;
    }

    /** Runs each side with {@code firstWarmUp}, which is not counted, and then {@code rounds} times. */
    public static Comparison run(Trial trial, Duration firstWarmUp, int rounds, Consumer<String> progress)
            throws IOException, InterruptedException {
        Comparison comparison = new Comparison(trial);
        try (Team baseline = new Team(trial.work().baseline());
                Team verbflux = new Team(Entrant.VERBFLUX)) {
            progress.accept(Text.name(trial.work()) + ": warming up");
            // A run's first end and restart discard compiled code, so one such run is not enough.
            for (int round = 0; round < UNCOUNTED_ROUNDS; round++) {
                comparison.provider =
                        verbflux.run(trial.withWarmUp(firstWarmUp)).provider();
                baseline.run(trial.withWarmUp(firstWarmUp));
            }
            for (int round = 0; round < rounds; round++) {
                // Neither side always goes first.
                if (round % 2 == 0) {
                    comparison.takeTurn(verbflux, comparison.ours);
                    comparison.takeTurn(baseline, comparison.theirs);
                } else {
                    comparison.takeTurn(baseline, comparison.theirs);
                    comparison.takeTurn(verbflux, comparison.ours);
                }
                progress.accept(comparison.describeRound(round, rounds));
            }
        }
        return comparison;
    }

    public static void printTable(List<Comparison> comparisons, PrintWriter out) {
        out.printf(ROW, "work", "size", "verbflux", "baseline", "", "ratio", "range");
        comparisons.forEach(comparison -> comparison.printRow(out));
        out.printf(
                "%nMedians, on the %s provider. The ratio is verbflux / baseline: for latency, lower is better.%n",
                comparisons.get(0).provider);
    }

    public Report report() {
        return new Report()
                .value("mode", Text.name(trial.work()))
                .value("provider", provider)
                .value("size", trial.sizeBytes())
                .value("metric", trial.work().metric())
                .value("baseline_name", Text.name(trial.work().baseline()))
                .value("verbflux", Spread.of(ours))
                .value("baseline", Spread.of(theirs))
                .value("ratio", ratios());
    }

    private void takeTurn(Team team, List<Double> figures) throws IOException, InterruptedException {
        figures.add(trial.work().figure(team.run(trial).measurement()));
    }

    private Spread ratios() {
        return Spread.of(IntStream.range(0, ours.size())
                .mapToObj(i -> ours.get(i) / theirs.get(i))
                .toList());
    }

    private String describeRound(int round, int rounds) {
        return String.format(
                "%s %d/%d: verbflux %s, %s %s",
                Text.name(trial.work()),
                round + 1,
                rounds,
                format(ours.get(round)),
                Text.name(trial.work().baseline()),
                format(theirs.get(round)));
    }

    private void printRow(PrintWriter out) {
        Spread ratios = ratios();
        out.printf(
                ROW,
                Text.name(trial.work()),
                Sizes.format(trial.sizeBytes()),
                format(Spread.of(ours).median()),
                Text.name(trial.work().baseline()),
                format(Spread.of(theirs).median()),
                String.format(Locale.ROOT, "%.2f", ratios.median()),
                String.format(Locale.ROOT, "%.2f to %.2f", ratios.min(), ratios.max()));
    }

    private String format(double figure) {
        return trial.work().format(figure, trial.sizeBytes());
    }
}
