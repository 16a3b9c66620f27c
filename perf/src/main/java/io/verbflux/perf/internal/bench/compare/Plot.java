package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.protocol.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;

/**
 * Lines over a logarithmic y axis. The page holds it as JSON, and {@code plots.js} has uPlot draw it in the browser: a
 * library that draws with Java 2D fails on a server without fonts.
 *
 * @param xLabels must span every point's x
 * @param unit of y: "ns", or one that takes a prefix such as k or M
 */
record Plot(String title, String xTitle, NavigableMap<Double, String> xLabels, String unit, List<Line> lines) {
    static final Json<Plot> JSON = new Json<>(Plot.class);

    /** A median, with the range of its runs. */
    record Point(double x, Spread y) {}

    /** The page's style sheet has a colour for each style. */
    record Line(String name, String style, List<Point> points) {}

    Plot(String title, String xTitle, NavigableMap<Double, String> xLabels, String unit) {
        this(title, xTitle, xLabels, unit, new ArrayList<>());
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
        return lines.isEmpty() ? "" : "<figure data-plot='" + HtmlPage.escape(JSON.format(this)) + "'></figure>\n";
    }
}
