package io.verbflux.perf.internal.operator.doctor;

import io.verbflux.perf.internal.text.Report;
import io.verbflux.perf.internal.text.Text;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the checks found, in order. Whatever is not fine comes with its fix. */
public final class Findings {
    enum Level {
        OK,
        NOTE,
        WARNING,
        FAILURE
    }

    record Finding(
            Level level,
            String check,
            String message,
            @Nullable String fix) {}

    private final List<Finding> all = new ArrayList<>();

    void ok(String check, String message) {
        all.add(new Finding(Level.OK, check, message, null));
    }

    void add(Level level, String check, String message, String fix) {
        all.add(new Finding(level, check, message, fix));
    }

    List<Finding> all() {
        return all;
    }

    public boolean hasFailure() {
        return all.stream().anyMatch(finding -> finding.level() == Level.FAILURE);
    }

    public void print(PrintWriter out, boolean json) {
        if (json) {
            List<?> findings = all.stream()
                    .map(finding -> new Report()
                            .value("level", Text.name(finding.level()))
                            .value("check", finding.check())
                            .value("message", finding.message())
                            .value("fix", finding.fix())
                            .values())
                    .toList();
            new Report().value("ok", !hasFailure()).value("findings", findings).print(out, true);
            return;
        }
        for (Finding finding : all) {
            out.printf("%-8s %-12s %s%n", Text.name(finding.level()), finding.check(), Text.oneLine(finding.message()));
            if (finding.fix() != null) {
                out.printf("%-21s fix: %s%n", "", Text.oneLine(finding.fix()));
            }
        }
    }
}
