package io.verbflux.perf.internal.text;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lengths of time. A bare number means seconds. */
public final class Durations {
    private static final Pattern FORM = Pattern.compile("(\\d*\\.?\\d+) ?(ms|s|m|)", Pattern.CASE_INSENSITIVE);
    private static final Map<String, Long> UNIT_NS =
            Map.of("ms", 1_000_000L, "s", 1_000_000_000L, "", 1_000_000_000L, "m", 60_000_000_000L);
    private static final BigDecimal MAX_NS =
            BigDecimal.valueOf(Duration.ofDays(1).toNanos());

    private Durations() {}

    public static Duration parse(String text) {
        Matcher form = FORM.matcher(text);
        if (!form.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a duration: write 10, 10s or 500ms");
        }
        long unitNs = requireNonNull(UNIT_NS.get(form.group(2).toLowerCase(Locale.ROOT)));
        BigDecimal ns = new BigDecimal(form.group(1)).multiply(BigDecimal.valueOf(unitNs));
        if (ns.compareTo(MAX_NS) > 0) {
            throw new IllegalArgumentException("'" + text + "' is longer than a day: write 10, 10s or 500ms");
        }
        return Duration.ofNanos(ns.longValue());
    }
}
