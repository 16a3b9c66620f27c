package io.verbflux.perf.internal.text;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A command's result, which prints as aligned lines or as one JSON object. */
public final class Report {
    private static final Gson GSON =
            new GsonBuilder().serializeNulls().disableHtmlEscaping().create();
    private static final Pattern NOT_PRINTABLE_ASCII = Pattern.compile("[^ -~]");

    private final Map<String, @Nullable Object> values = new LinkedHashMap<>();
    private final Map<String, String> lines = new LinkedHashMap<>();

    /** Adds a key to the JSON form. */
    public Report value(String key, @Nullable Object value) {
        values.put(key, value);
        return this;
    }

    /** Adds a line to the text form. */
    public Report line(String label, String text) {
        lines.put(label, text);
        return this;
    }

    /** Adds a value that both forms show as it is. */
    public Report both(String key, Object value) {
        return value(key, value).line(key.replace('_', ' '), value.toString());
    }

    /** Adds a byte count to both forms. */
    public Report size(String key, String label, long bytes) {
        return value(key, bytes).line(label, Sizes.format(bytes));
    }

    /** The JSON form, to nest in another report. */
    public Map<String, @Nullable Object> values() {
        return values;
    }

    /** Prints one line of ASCII, which no terminal or locale changes. */
    public static void printJson(PrintWriter out, Object value) {
        out.println(NOT_PRINTABLE_ASCII
                .matcher(GSON.toJson(value))
                .replaceAll(found -> Matcher.quoteReplacement(Text.spellOut(found.group()))));
    }

    public void print(PrintWriter out, boolean json) {
        if (json) {
            printJson(out, values);
        } else {
            int width = lines.keySet().stream().mapToInt(String::length).max().orElse(0);
            lines.forEach((label, text) -> out.println(label + " ".repeat(width + 2 - label.length()) + text));
        }
        out.flush();
    }
}
