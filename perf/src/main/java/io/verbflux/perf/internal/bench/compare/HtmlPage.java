package io.verbflux.perf.internal.bench.compare;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A comparison as one page, with no link to anything else. Its only scripts are uPlot and {@code plots.js}. */
final class HtmlPage {
    /** The last of {@link Results#HEADINGS}: the target and the verdict. */
    private static final int TARGET_COLUMNS = 2;

    private HtmlPage() {}

    static String of(Results results) throws IOException {
        String latency = results.rows.stream()
                .filter(row -> row.row().work.isRoundTrip())
                .map(row -> Plots.latencyByPercentile(row).toHtml())
                .collect(Collectors.joining());
        String rate =
                Plots.rateBySize(results.rows, Metric.RATE, "Messages a second").toHtml()
                        + Plots.rateBySize(results.rows, Metric.BANDWIDTH, "Bytes a second")
                                .toHtml();
        String notes = results.notes().stream()
                .map(note -> "<li>" + escape(note) + "</li>\n")
                .collect(Collectors.joining("", "<ul class='notes'>", "</ul>"));
        String body = "<p class='machine'>" + escape(machine()) + "</p>\n"
                + "<p class='summary'>" + escape(results.summary()) + "</p>\n"
                + section("Targets", "The ratio is verbflux / peer: for a time, lower is better.", table(results, true))
                + section("Latency by percentile", "Lower is better. Bands span the runs.", latency)
                + section("Rate by message size", "Higher is better. Bands span the runs.", rate)
                + section("For scale", "These ratios have no target.", table(results, false))
                + section("Method", "", Plots.machineState(results.rows).toHtml() + notes);
        return resource("page.html")
                .replace("/* uPlot's style */", resource("uplot/uPlot.min.css"))
                .replace("/* scripts */", scripts())
                .replace("<!-- body -->", body);
    }

    static String scripts() throws IOException {
        return "/*\n" + resource("uplot/LICENSE") + "*/\n" + resource("uplot/uPlot.iife.min.js") + resource("plots.js");
    }

    private static String resource(String name) throws IOException {
        try (InputStream in = requireNonNull(HtmlPage.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    /** For text and for attributes. It also sets the signs that the terminal's table spells in ASCII. */
    static String escape(String text) {
        return text.replace("&", "&amp;")
                .replace("<=", "&le;")
                .replace(">=", "&ge;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replace("'", "&#39;")
                .replaceAll("(?<=\\d )us\\b", "&micro;s");
    }

    private static String section(String heading, String hint, String content) {
        return content.isEmpty()
                ? ""
                : "<h2>" + heading + " <small>" + hint + "</small></h2>\n<section>" + content + "</section>\n";
    }

    private static String table(Results results, boolean withTargets) {
        int columns = Results.HEADINGS.size() - (withTargets ? 0 : TARGET_COLUMNS);
        String rows = results.rows.stream()
                .flatMap(row -> row.lines().stream()
                        .filter(line -> (line.check().target() != null) == withTargets)
                        .map(line -> tableRow("td", Text.name(line.verdict()), Results.cells(row, line), columns)))
                .collect(Collectors.joining());
        return rows.isEmpty()
                ? ""
                : "<div class='table'><table>" + tableRow("th", "head", Results.HEADINGS, columns) + rows
                        + "</table></div>";
    }

    private static String tableRow(String tag, String style, List<String> cells, int columns) {
        return cells.stream()
                .limit(columns)
                .map(cell -> "<" + tag + ">" + escape(cell) + "</" + tag + ">")
                .collect(Collectors.joining("", "<tr class='" + style + "'>", "</tr>\n"));
    }

    private static String machine() throws IOException {
        try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
            String processor = lines.filter(line -> line.startsWith("model name"))
                    .map(line -> line.substring(line.indexOf(':') + 1).strip())
                    .findFirst()
                    .orElse(System.getProperty("os.arch"));
            return String.join(
                    " · ",
                    LocalDate.now(ZoneId.systemDefault()).toString(),
                    Runtime.getRuntime().availableProcessors() + " cores of " + processor,
                    "Linux " + System.getProperty("os.version"),
                    "Java " + System.getProperty("java.version"));
        }
    }
}
