package io.verbflux.core.internal.verbs;

import io.verbflux.core.internal.jni.NativeVerbs;
import io.verbflux.core.internal.os.Errors;

/** The embedded device's switches and counters, most of them for tests. They hold for the whole process. */
public final class EmbeddedSettings {
    private static final String WIRE_PROPERTY = "verbflux.embedded.wire";

    private EmbeddedSettings() {}

    public static void applySystemProperties() {
        String wire = System.getProperty(WIRE_PROPERTY, "").strip();
        if (wire.equalsIgnoreCase("tcp")) {
            set("wire_tcp", 1);
        } else if (!wire.isEmpty() && !wire.equalsIgnoreCase("auto")) {
            throw new IllegalArgumentException(
                    "the system property " + WIRE_PROPERTY + " is \"" + wire + "\", but must be auto or tcp");
        }
    }

    public static void set(String name, long value) {
        Errors.check(NativeVerbs.setEmbedded(name, value), "set the embedded device's " + name + " to " + value);
    }

    public static long get(String name) {
        long[] value = new long[1];
        Errors.check(NativeVerbs.getEmbedded(name, value), "read the embedded device's " + name);
        return value[0];
    }

    public static void reset() {
        set("reset", 1);
        applySystemProperties();
    }
}
