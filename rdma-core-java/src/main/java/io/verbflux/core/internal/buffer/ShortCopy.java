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

    /** The caller has checked that it {@link #fits}. The ranges may overlap. */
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
        long a = UnsafeApi.getLong(from, fromOffset);
        long b = UnsafeApi.getLong(from, fromOffset + 8);
        long c = UnsafeApi.getLong(from, fromOffset + 16);
        long d = UnsafeApi.getLong(from, fromOffset + 24);
        long e = UnsafeApi.getLong(from, fromEnd - 32);
        long f = UnsafeApi.getLong(from, fromEnd - 24);
        long g = UnsafeApi.getLong(from, fromEnd - 16);
        long h = UnsafeApi.getLong(from, fromEnd - 8);
        UnsafeApi.putLong(to, toOffset, a);
        UnsafeApi.putLong(to, toOffset + 8, b);
        UnsafeApi.putLong(to, toOffset + 16, c);
        UnsafeApi.putLong(to, toOffset + 24, d);
        UnsafeApi.putLong(to, toEnd - 32, e);
        UnsafeApi.putLong(to, toEnd - 24, f);
        UnsafeApi.putLong(to, toEnd - 16, g);
        UnsafeApi.putLong(to, toEnd - 8, h);
    }
}
