package io.verbflux.core.internal.jni;

/** A copy through the cache or past it, as embedded/wire/bulk.h chooses. The caller has checked both ranges, and keeps their memory reachable. */
public final class NativeCopy {
    static {
        NativeLibrary.load();
    }

    private NativeCopy() {}

    /** The source must not be a mapped file: a page that is gone would end the process. */
    public static native void fromMemory(long from, long to, int bytes, boolean outgrowsCache);

    public static native void fromArray(byte[] from, int index, long to, int bytes, boolean outgrowsCache);
}
