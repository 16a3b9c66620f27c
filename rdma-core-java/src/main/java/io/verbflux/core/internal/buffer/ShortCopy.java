package io.verbflux.core.internal.buffer;

import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/** Copies a short range inline, since the call to the JVM's routine costs more than such a copy. */
public final class ShortCopy {
    private static final int HALF_BYTES = 32;

    private ShortCopy() {}

    /**
     * Whether the length suits, and both ranges exist. This is one test, as each adds code, and the compiler inlines an
     * encoder into its publisher's loop only while that code is short.
     */
    public static boolean fits(int fromCapacity, int fromIndex, int toCapacity, int toIndex, int length) {
        int lastFrom = fromCapacity - length;
        int lastTo = toCapacity - length;
        int ofLength = (length - HALF_BYTES) | (2 * HALF_BYTES - length);
        int ofSource = lastFrom | fromIndex | (lastFrom - fromIndex);
        int ofTarget = lastTo | toIndex | (lastTo - toIndex);
        return (ofLength | ofSource | ofTarget) >= 0;
    }

    /** The caller has checked that it {@link #fits}, and that the ranges are apart. Loading all words first would take too many registers. */
    public static void copy(@Nullable Object from, long fromOffset, @Nullable Object to, long toOffset, int length) {
        // With a base that is known to be null, each access is one instruction and not two.
        if (from == null && to == null) {
            copyHalves(null, fromOffset, null, toOffset, length);
        } else {
            copyHalves(from, fromOffset, to, toOffset, length);
        }
    }

    private static void copyHalves(
            @Nullable Object from, long fromOffset, @Nullable Object to, long toOffset, int length) {
        long fromEnd = fromOffset + length;
        long toEnd = toOffset + length;
        UnsafeApi.putLong(to, toOffset, UnsafeApi.getLong(from, fromOffset));
        UnsafeApi.putLong(to, toOffset + 8, UnsafeApi.getLong(from, fromOffset + 8));
        UnsafeApi.putLong(to, toOffset + 16, UnsafeApi.getLong(from, fromOffset + 16));
        UnsafeApi.putLong(to, toOffset + 24, UnsafeApi.getLong(from, fromOffset + 24));
        UnsafeApi.putLong(to, toEnd - 32, UnsafeApi.getLong(from, fromEnd - 32));
        UnsafeApi.putLong(to, toEnd - 24, UnsafeApi.getLong(from, fromEnd - 24));
        UnsafeApi.putLong(to, toEnd - 16, UnsafeApi.getLong(from, fromEnd - 16));
        UnsafeApi.putLong(to, toEnd - 8, UnsafeApi.getLong(from, fromEnd - 8));
    }
}
