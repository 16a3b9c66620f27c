package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.text.Text;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** A row's runs, and the ratios that follow from them. */
record RowResult(Row row, int sizeBytes, String medium, List<Row.Check> checks, Samples samples) {
    enum Verdict {
        MET,
        /** Bare C misses the target too, and verbflux is near enough to bare C. */
        MET_BY_BARE_C,
        MISSED,
        /** No pair of runs was steady, so the figures are those of all pairs. */
        UNSTEADY,
        /** The peer could not run, or the kernel does not give the figure. */
        SKIPPED,
        NO_TARGET
    }

    /** The ratio is the median of the pairs' ratios, which need not be the ratio of the medians. */
    record Figures(Spread ours, Spread theirs, Spread ratio, Spread lineNs) {}

    /** Bare C's ratio to a line's peer, and verbflux's ratio to bare C. */
    record BareC(Row.StandIn standIn, double toPeer, double verbfluxToIt) {}

    record Line(
            Row.Check check,
            @Nullable Figures figures,
            @Nullable BareC bareC,
            int steadyPairs,
            int pairs,
            Verdict verdict) {
        /** Such as "p50 1.40 x Aeron IPC, target <= 1.5: met". */
        String describe() {
            Target target = check.target();
            return Text.name(check.metric())
                    + (figures == null
                            ? " beside "
                            : " " + Text.decimal(figures.ratio().median()) + " x ")
                    + check.peer().title
                    + (target == null ? "" : (target.isAim() ? ", " : ", target ") + target.describe()) + ": "
                    + Text.name(verdict);
        }
    }

    List<Line> lines() {
        return checks.stream().map(this::judge).toList();
    }

    private Line judge(Row.Check check) {
        List<Samples.Pair> all = samples.pairs(check.peer());
        if (all.isEmpty()
                || all.stream()
                        .anyMatch(pair ->
                                check.metric().isMissingFrom(pair.theirs().run()))) {
            return new Line(check, null, null, 0, 0, Verdict.SKIPPED);
        }
        List<Samples.Pair> steady = samples.steadyPairs(check.peer());
        if (steady.isEmpty()) {
            return new Line(check, figures(check.metric(), all), null, 0, all.size(), Verdict.UNSTEADY);
        }
        Figures figures = figures(check.metric(), steady);
        BareC bareC = bareC(check);
        Verdict verdict = verdict(check, figures.ratio().median(), bareC);
        return new Line(check, figures, bareC, steady.size(), all.size(), verdict);
    }

    private static Verdict verdict(Row.Check check, double ratio, @Nullable BareC bareC) {
        Target target = check.target();
        if (target == null) {
            return Verdict.NO_TARGET;
        }
        if (target.isMetBy(ratio)) {
            return Verdict.MET;
        }
        return bareC != null
                        && !target.isMetBy(bareC.toPeer())
                        && bareC.standIn().target().isMetBy(bareC.verbfluxToIt())
                ? Verdict.MET_BY_BARE_C
                : Verdict.MISSED;
    }

    /** Null unless both ratios have a steady pair. */
    private @Nullable BareC bareC(Row.Check check) {
        Row.StandIn standIn = check.standIn();
        if (standIn == null) {
            return null;
        }
        List<Samples.Pair> toPeer = samples.steadyPairs(standIn.program(), check.peer());
        List<Samples.Pair> toIt = samples.steadyPairs(standIn.program());
        if (toPeer.isEmpty() || toIt.isEmpty()) {
            return null;
        }
        return new BareC(
                standIn,
                figures(check.metric(), toPeer).ratio().median(),
                figures(check.metric(), toIt).ratio().median());
    }

    private Figures figures(Metric metric, List<Samples.Pair> pairs) {
        ToDoubleFunction<Sample> figure = sample -> metric.of(sample.run(), sizeBytes);
        return new Figures(
                Spread.of(pairs, pair -> figure.applyAsDouble(pair.ours())),
                Spread.of(pairs, pair -> figure.applyAsDouble(pair.theirs())),
                Spread.of(pairs, pair -> figure.applyAsDouble(pair.ours()) / figure.applyAsDouble(pair.theirs())),
                Spread.of(pairs, pair -> (pair.ours().lineNs() + pair.theirs().lineNs()) / 2));
    }
}
