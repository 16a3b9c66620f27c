package io.verbflux.perf.internal.bench.compare;

import static io.verbflux.perf.internal.bench.compare.HtmlPage.escape;

import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.function.DoubleFunction;
import java.util.stream.Collectors;

/**
 * Lines over a logarithmic y axis, as SVG with a legend. The page's style sheet gives the colours.
 *
 * <p>It uses no chart library. Those that draw with Java 2D, such as XChart, fail on a server without fonts, and those in
 * JavaScript would put a script in the page.
 */
final class Plot {
    /** A median, with the range of its runs. */
    record Point(double x, Spread y) {}

    private record Line(String name, String style, List<Point> points) {}

    private static final int WIDTH = 520;
    private static final int HEIGHT = 320;
    private static final int LEFT = 78;
    private static final int RIGHT = WIDTH - 22;
    private static final int TOP = 12;
    private static final int BOTTOM = HEIGHT - 44;

    /** Over more decades than this, only the powers of ten get a label. */
    private static final double FINE_DECADES = 2.5;

    private final String title;
    private final String xTitle;
    private final NavigableMap<Double, String> xLabels;
    private final DoubleFunction<String> yFormat;
    private final List<Line> lines = new ArrayList<>();

    /** The labels must span every point's x. */
    Plot(String title, String xTitle, NavigableMap<Double, String> xLabels, DoubleFunction<String> yFormat) {
        this.title = title;
        this.xTitle = xTitle;
        this.xLabels = xLabels;
        this.yFormat = yFormat;
    }

    /** Leaves out the points that reach 0, for which the axis has no place. */
    void add(String name, String style, List<Point> points) {
        List<Point> shown = points.stream().filter(point -> point.y().min() > 0).toList();
        if (!shown.isEmpty()) {
            lines.add(new Line(name, style, shown));
        }
    }

    /** Empty if there is no line. */
    String toHtml() {
        if (lines.isEmpty()) {
            return "";
        }
        List<Double> ticks = yTicks();
        StringBuilder html = new StringBuilder("<figure><figcaption>" + escape(title) + "</figcaption>\n");
        html.append(format("<svg viewBox='0 0 %d %d' role='img' aria-label='%s'>%n", WIDTH, HEIGHT, escape(title)));
        drawAxes(html, ticks);
        // The first line, which is verbflux's, lies on top.
        for (int i = lines.size() - 1; i >= 0; i--) {
            draw(html, lines.get(i), ticks);
        }
        html.append("</svg><ul class='legend'>");
        lines.forEach(line -> html.append(format("<li class='%s'>%s</li>", line.style(), escape(line.name()))));
        return html.append("</ul></figure>\n").toString();
    }

    private void drawAxes(StringBuilder svg, List<Double> ticks) {
        for (double tick : ticks) {
            double y = y(tick, ticks);
            svg.append(format("<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, RIGHT));
            String label = yFormat.apply(tick).replaceAll("\\.0+\\b", "");
            svg.append(format("<text x='%d' y='%.1f' text-anchor='end'>%s</text>%n", LEFT - 8, y + 4, escape(label)));
        }
        xLabels.forEach((at, label) -> {
            svg.append(format("<path class='grid' d='M%.1f %dV%d'/>", x(at), TOP, BOTTOM));
            svg.append(format("<text x='%.1f' y='%d'>%s</text>%n", x(at), BOTTOM + 18, escape(label)));
        });
        svg.append(format("<text x='%d' y='%d'>%s</text>%n", (LEFT + RIGHT) / 2, HEIGHT - 6, escape(xTitle)));
    }

    private void draw(StringBuilder svg, Line line, List<Double> ticks) {
        String corners = line.points().stream()
                .map(point -> format("%.1f,%.1f", x(point.x()), y(point.y().median(), ticks)))
                .collect(Collectors.joining(" "));
        svg.append(format("<g class='%s'><polyline points='%s'/>%n", line.style(), corners));
        for (Point point : line.points()) {
            double x = x(point.x());
            Spread value = point.y();
            svg.append(format(
                    "<path class='range' d='M%.1f %.1fV%.1f'/>", x, y(value.min(), ticks), y(value.max(), ticks)));
            svg.append(format(
                    "<circle cx='%.1f' cy='%.1f' r='3'><title>%s</title></circle>%n",
                    x, y(value.median(), ticks), escape(line.name() + ": " + yFormat.apply(value.median()))));
        }
        svg.append("</g>\n");
    }

    /** Round figures, from the last one below all points to the first one above them. */
    private List<Double> yTicks() {
        DoubleSummaryStatistics range = new DoubleSummaryStatistics();
        lines.stream().flatMap(line -> line.points().stream()).forEach(point -> {
            range.accept(point.y().min());
            range.accept(point.y().max());
        });
        List<Integer> steps =
                Math.log10(range.getMax() / range.getMin()) > FINE_DECADES ? List.of(1) : List.of(1, 2, 5);
        List<Double> ticks = new ArrayList<>();
        for (int power = (int) Math.floor(Math.log10(range.getMin())); ; power++) {
            for (int step : steps) {
                double tick = step * Math.pow(10, power);
                if (tick <= range.getMin()) {
                    ticks.clear();
                }
                ticks.add(tick);
                if (tick > range.getMax()) {
                    return ticks;
                }
            }
        }
    }

    private double x(double value) {
        double span = xLabels.lastKey() - xLabels.firstKey();
        return LEFT + (RIGHT - LEFT) * (span == 0 ? 0.5 : (value - xLabels.firstKey()) / span);
    }

    private static double y(double value, List<Double> ticks) {
        double lowest = ticks.get(0);
        return BOTTOM - (BOTTOM - TOP) * Math.log(value / lowest) / Math.log(ticks.get(ticks.size() - 1) / lowest);
    }

    @SuppressWarnings("AnnotateFormatMethod") // That annotation is not on the class path.
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
