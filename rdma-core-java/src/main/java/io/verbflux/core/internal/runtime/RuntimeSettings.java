package io.verbflux.core.internal.runtime;

import io.verbflux.core.Provider;
import java.util.Locale;
import java.util.Objects;

/** The defaults and limits of settings. */
public final class RuntimeSettings {
    public static final String DEFAULT_HOST = "localhost";
    public static final long MIN_BUFFERED_BYTES = 64L << 10;
    public static final int MAX_LOOPS = 256;

    private static final long MAX_DEFAULT_BUFFERED_BYTES = 1L << 30;
    private static final String PROVIDER_PROPERTY = "verbflux.provider";

    private RuntimeSettings() {}

    public static void checkRange(String name, long value, long min, long max) {
        if (value < min || value > max) {
            boolean open = max == Integer.MAX_VALUE || max == Long.MAX_VALUE;
            throw new IllegalArgumentException(name + " is " + value + ", but must be "
                    + (open ? "at least " + min : "from " + min + " to " + max));
        }
    }

    /** Returns it without the white space around it. */
    public static String checkHost(String host) {
        if (Objects.requireNonNull(host, "host").isBlank()) {
            throw new IllegalArgumentException("host is empty. Give a name or an address, such as localhost or ::1.");
        }
        return host.strip();
    }

    public static void checkPort(int port, int min) {
        checkRange("port", port, min, 65_535);
    }

    /** A quarter of the heap, since G1 may round a large array up to twice its length. */
    static long defaultBufferedBytes() {
        return Math.min(Runtime.getRuntime().maxMemory() / 4, MAX_DEFAULT_BUFFERED_BYTES);
    }

    static int defaultLoops() {
        return Math.max(1, Math.min(Runtime.getRuntime().availableProcessors() / 4, 4));
    }

    static Provider defaultProvider() {
        String name = System.getProperty(PROVIDER_PROPERTY, "").strip();
        try {
            return name.isEmpty() ? Provider.AUTO : Provider.valueOf(name.toUpperCase(Locale.ROOT));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "the system property " + PROVIDER_PROPERTY + " is \"" + name
                            + "\", but must be auto, verbs or embedded",
                    e);
        }
    }
}
