package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Table;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** All that a comparison found, as a table, as JSON or as a page. */
public final class Results {
    static final List<String> HEADINGS = List.of(
            "row",
            "size",
            "figure",
            "verbflux",
            "peer",
            "its figure",
            "ratio",
            "range",
            "pairs",
            "cache line",
            "target",
            "verdict");

    final Plan plan;
    final List<RowResult> rows;
    private final Map<Implementation, String> skipped;

    Results(Plan plan, List<RowResult> rows, Map<Implementation, String> skipped) {
        this.plan = plan;
        this.rows = rows;
        this.skipped = skipped;
    }

    public void printTable(PrintWriter out) {
        Table table = new Table(HEADINGS.toArray(String[]::new));
        rows.forEach(row ->
                row.lines().forEach(line -> table.row(cells(row, line).toArray())));
        table.print(out);
        out.println();
        out.println(summary());
        notes().forEach(out::println);
    }

    /** One page that needs no other file. */
    public String toHtml() throws IOException {
        return HtmlPage.of(this);
    }

    public void printJson(PrintWriter out) {
        new Report()
                .value("mode", "compare")
                .value("rounds", plan.rounds())
                .value(
                        "results",
                        rows.stream()
                                .flatMap(row -> row.lines().stream()
                                        .map(line -> report(row, line).values()))
                                .toList())
                .value(
                        "skipped",
                        skipped.entrySet().stream()
                                .collect(Collectors.toMap(entry -> Text.name(entry.getKey()), Map.Entry::getValue)))
                .value(
                        "runs",
                        rows.stream()
                                .flatMap(row -> row.samples().all().stream()
                                        .map(sample -> report(row, sample).values()))
                                .toList())
                .print(out, true);
    }

    /** Such as "Targets: 2 met, 1 missed. Aims: 1 missed." */
    String summary() {
        String counts = (countVerdicts("Targets: ", false) + " " + countVerdicts("Aims: ", true)).strip();
        return counts.isEmpty() ? "No target applies." : counts;
    }

    private String countVerdicts(String heading, boolean ofAims) {
        Map<RowResult.Verdict, Long> counts = rows.stream()
                .flatMap(row -> row.lines().stream())
                .filter(line -> line.check().target() != null && line.check().isRequired() != ofAims)
                .collect(Collectors.groupingBy(RowResult.Line::verdict, TreeMap::new, Collectors.counting()));
        return counts.isEmpty()
                ? ""
                : counts.entrySet().stream()
                        .map(count -> count.getValue() + " " + Text.name(count.getKey()))
                        .collect(Collectors.joining(", ", heading, "."));
    }

    List<String> notes() {
        String media = rows.stream()
                .map(RowResult::medium)
                .filter(medium -> !medium.isEmpty())
                .distinct()
                .collect(Collectors.joining(" and "));
        List<String> notes = new ArrayList<>(List.of(
                "Medians of runs of " + plan.run().toMillis()
                        + " ms. The ratio is verbflux / peer: for a time, lower is" + " better.",
                "A pair of runs counts if no compiler was busy and a cache line's round trip stayed near the figure"
                        + " shown. Without such a pair, the verdict is 'unsteady'."));
        rows.stream()
                .map(RowResult::row)
                .filter(row -> row.conditions.runFactor() > 1)
                .collect(Collectors.groupingBy(
                        row -> plan.runOf(row).toMillis(),
                        TreeMap::new,
                        Collectors.mapping(Text::name, Collectors.joining(", "))))
                .forEach((millis, names) -> notes.add("Runs of " + millis + " ms in " + names + "."));
        if (!media.isEmpty()) {
            notes.add("verbflux's provider and wire: " + media + ".");
        }
        rows.forEach(row -> row.lines().forEach(line -> noteBareC(notes, row.row(), line)));
        skipped.forEach((peer, reason) -> notes.add("Skipped " + peer.title + ": " + reason));
        return notes;
    }

    private static void noteBareC(List<String> notes, Row row, RowResult.Line line) {
        RowResult.BareC bareC = line.bareC();
        Target target = line.check().target();
        if (bareC != null && target != null && line.verdict() != RowResult.Verdict.MET) {
            String program = bareC.standIn().program().title;
            String outcome = target.isMetBy(bareC.toPeer())
                    ? "the target " + target.describe() + " stands"
                    : bareC.standIn().target().describe() + " x " + program + " meets the target " + target.describe();
            notes.add(Text.name(row) + ": " + program + " reaches " + Text.decimal(bareC.toPeer()) + " x "
                    + line.check().peer().title + ", and verbflux " + Text.decimal(bareC.verbfluxToIt()) + " x "
                    + program + ". So " + outcome + ".");
        }
    }

    /** One for each of the {@link #HEADINGS}. */
    static List<String> cells(RowResult row, RowResult.Line line) {
        Metric metric = line.check().metric();
        Target target = line.check().target();
        RowResult.Figures figures = line.figures();
        return List.of(
                Text.name(row.row()),
                Sizes.format(row.sizeBytes()),
                Text.name(metric),
                figures == null ? "" : metric.format(figures.ours().median()),
                line.check().peer().title,
                figures == null ? "" : metric.format(figures.theirs().median()),
                figures == null ? "" : Text.decimal(figures.ratio().median()),
                figures == null
                        ? ""
                        : Text.decimal(figures.ratio().min()) + " to "
                                + Text.decimal(figures.ratio().max()),
                line.steadyPairs() + " of " + line.pairs(),
                figures == null ? "" : Text.time(figures.lineNs().median()),
                target == null ? "" : target.describe(),
                line.verdict() == RowResult.Verdict.NO_TARGET ? "" : Text.name(line.verdict()));
    }

    private static Report report(RowResult row, RowResult.Line line) {
        Target target = line.check().target();
        RowResult.Figures figures = line.figures();
        RowResult.BareC bareC = line.bareC();
        return new Report()
                .value("row", Text.name(row.row()))
                .value("medium", row.medium())
                .value("size", row.sizeBytes())
                .value("metric", line.check().metric().key())
                .value("peer_name", Text.name(line.check().peer()))
                .value("verbflux", figures == null ? null : figures.ours())
                .value("peer", figures == null ? null : figures.theirs())
                .value("ratio", figures == null ? null : figures.ratio())
                .value("cache_line_ns", figures == null ? null : figures.lineNs())
                .value("bare_c_to_peer", bareC == null ? null : bareC.toPeer())
                .value("verbflux_to_bare_c", bareC == null ? null : bareC.verbfluxToIt())
                .value("steady_pairs", line.steadyPairs())
                .value("pairs", line.pairs())
                .value("target", target == null ? null : target.describe())
                .value("verdict", Text.name(line.verdict()));
    }

    private static Report report(RowResult row, Sample sample) {
        Report report = new Report()
                .value("row", Text.name(row.row()))
                .value("name", Text.name(sample.implementation()))
                .value("round", sample.round() + 1)
                .value("cache_line_before_ns", sample.lineBeforeNs())
                .value("cache_line_after_ns", sample.lineAfterNs())
                .value("compiler_share", sample.run().compilerShare())
                .value(Metric.SERVER_CPU.key(), Math.round(Metric.SERVER_CPU.of(sample.run(), row.sizeBytes())));
        return sample.run().measurement().addTo(report, row.sizeBytes());
    }
}
