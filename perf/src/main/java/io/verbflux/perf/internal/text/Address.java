package io.verbflux.perf.internal.text;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host and a port, written {@code host:7471} or {@code [::1]:7471}. */
public record Address(String host, int port) {
    public static final int MAX_PORT = 65_535;

    private static final Pattern FORM =
            Pattern.compile("(?:\\[([\\p{XDigit}.]*:[\\p{XDigit}:.]+(?:%[\\w.-]+)?)]|([\\w.-]+)):(\\d{1,5})");

    public static Address parse(String text) {
        Matcher form = FORM.matcher(text);
        if (!form.matches() || Integer.parseInt(form.group(3)) > MAX_PORT) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not HOST:PORT with a port up to 65535: write localhost:7471 or [::1]:7471");
        }
        return new Address(form.group(1) != null ? form.group(1) : form.group(2), Integer.parseInt(form.group(3)));
    }

    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
