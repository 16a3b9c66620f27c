package io.verbflux.core.internal.device;

import io.verbflux.core.internal.jni.NativeVerbs;

/** For tests: the embedded device's switches and counters. They hold for the whole process. */
public final class EmbeddedSettings {
    private EmbeddedSettings() {}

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
    }
}
