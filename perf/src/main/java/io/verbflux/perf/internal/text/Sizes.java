package io.verbflux.perf.internal.text;

import java.math.BigInteger;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Byte counts. Every prefix is a power of 1,024. */
public final class Sizes {
    private static final Pattern FORM = Pattern.compile("(\\d+) ?(?:([kmg])(?:i?b)?|b)?", Pattern.CASE_INSENSITIVE);
    private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB");

    private Sizes() {}

    public static long parse(String text) {
        Matcher form = FORM.matcher(text);
        if (form.matches()) {
            String prefix = form.group(2);
            int shift = prefix == null ? 0 : 10 * (1 + "kmg".indexOf(prefix.toLowerCase(Locale.ROOT)));
            BigInteger bytes = new BigInteger(form.group(1)).shiftLeft(shift);
            if (bytes.bitLength() < Long.SIZE) {
                return bytes.longValue();
            }
        }
        throw new IllegalArgumentException("'" + text + "' is not a size: write 4096, 4k, 4KiB or 1M");
    }

    public static String format(long bytes) {
        int unit = 0;
        while (unit < UNITS.size() - 1 && bytes >= 1L << (10 * (unit + 1))) {
            unit++;
        }
        long unitBytes = 1L << (10 * unit);
        return bytes % unitBytes == 0
                ? bytes / unitBytes + " " + UNITS.get(unit)
                : String.format(Locale.ROOT, "%.1f %s", (double) bytes / unitBytes, UNITS.get(unit));
    }
}
