package io.verbflux.perf.internal.text;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Aligned columns under a heading. Every cell is escaped. */
public final class Table {
    private final List<List<String>> rows = new ArrayList<>();
    private final int[] widths;

    public Table(String... headings) {
        widths = new int[headings.length];
        row((Object[]) headings);
    }

    public void row(Object... cells) {
        List<String> row =
                Stream.of(cells).map(cell -> Text.escape(cell.toString())).toList();
        for (int column = 0; column < widths.length; column++) {
            widths[column] = Math.max(widths[column], row.get(column).length());
        }
        rows.add(row);
    }

    public void print(PrintWriter out) {
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                String cell = row.get(column);
                line.append(cell).append(" ".repeat(widths[column] + 2 - cell.length()));
            }
            out.println(line.toString().stripTrailing());
        }
    }
}
