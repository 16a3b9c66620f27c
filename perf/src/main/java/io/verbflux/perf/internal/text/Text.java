package io.verbflux.perf.internal.text;

import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import reactor.core.Exceptions;

/** Figures, names and errors, as they are printed. */
public final class Text {
    private static final Pattern UNSAFE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

    private Text() {}

    public static String count(double value) {
        return String.format(Locale.ROOT, "%,.0f", value);
    }

    public static String decimal(double value) {
        return String.format(Locale.ROOT, "%.2f", value);
    }

    public static String time(double ns) {
        if (ns < 1e3) {
            return String.format(Locale.ROOT, "%.0f ns", ns);
        }
        return ns < 1e6
                ? String.format(Locale.ROOT, "%.2f us", ns / 1e3)
                : String.format(Locale.ROOT, "%.2f ms", ns / 1e6);
    }

    public static String bandwidth(double bytesPerSecond) {
        if (bytesPerSecond < 1e6) {
            return String.format(Locale.ROOT, "%.1f kB/s", bytesPerSecond / 1e3);
        }
        return bytesPerSecond < 1e9
                ? String.format(Locale.ROOT, "%.1f MB/s", bytesPerSecond / 1e6)
                : String.format(Locale.ROOT, "%.2f GB/s", bytesPerSecond / 1e9);
    }

    /** The constant as it is typed: {@code FAN_IN} is {@code fan-in}. */
    public static String name(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** Joins the lines and escapes control characters, so that a peer's text cannot drive the terminal. */
    public static String oneLine(String text) {
        return escape(text.strip().replaceAll("\\s*\n\\s*", " "));
    }

    /** Spells out what could forge a line or steer a terminal. */
    public static String escape(String text) {
        return UNSAFE.matcher(text).replaceAll(found -> Matcher.quoteReplacement(spellOut(found.group())));
    }

    /** The escapes of Java and JSON. */
    static String spellOut(String text) {
        return text.chars().mapToObj(c -> String.format("\\u%04x", c)).collect(Collectors.joining());
    }

    /** What went wrong, without the wrappers that futures and Reactor add. */
    public static String describe(Throwable failure) {
        Throwable cause = Exceptions.unwrap(failure);
        Throwable inner = cause.getCause();
        if (inner != null && (cause instanceof ExecutionException || cause instanceof CompletionException)) {
            return describe(inner);
        }
        String message = cause.getMessage();
        return oneLine(message == null || cause instanceof Error ? cause.toString() : message);
    }
}
