package io.verbflux.core.internal.buffer;

import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/** Copies a short range inline, since the call to the JVM's routine costs more than such a copy. */
public final class ShortCopy {
    private static final int STEP_BYTES = 32;
    private static final int MAX_BYTES = 3 * STEP_BYTES;

    private ShortCopy() {}

    public static boolean suits(int length) {
        return length >= STEP_BYTES && length <= MAX_BYTES;
    }

    /**
     * The caller has checked that the length {@linkplain #suits suits}, and that the ranges exist and do not overlap.
     */
    public static void copy(@Nullable Object from, long fromOffset, @Nullable Object to, long toOffset, int length) {
        step(from, fromOffset, to, toOffset);
        if (length > 2 * STEP_BYTES) {
            step(from, fromOffset + STEP_BYTES, to, toOffset + STEP_BYTES);
        }
        step(from, fromOffset + length - STEP_BYTES, to, toOffset + length - STEP_BYTES);
    }

    private static void step(@Nullable Object from, long fromOffset, @Nullable Object to, long toOffset) {
        long first = UnsafeApi.getLong(from, fromOffset);
        long second = UnsafeApi.getLong(from, fromOffset + 8);
        long third = UnsafeApi.getLong(from, fromOffset + 16);
        long fourth = UnsafeApi.getLong(from, fromOffset + 24);
        UnsafeApi.putLong(to, toOffset, first);
        UnsafeApi.putLong(to, toOffset + 8, second);
        UnsafeApi.putLong(to, toOffset + 16, third);
        UnsafeApi.putLong(to, toOffset + 24, fourth);
    }
}
