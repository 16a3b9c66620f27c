package io.verbflux.core.internal.jni;

import java.nio.ByteBuffer;

/** The polling core; {@code core/poll.h} documents it. */
public final class NativeLoop {
    static {
        NativeLibrary.load();
    }

    private NativeLoop() {}

    public static native long create(ByteBuffer area);

    public static native int watch(long loop, long cq);

    public static native int unwatch(long loop, long cq);

    public static native int post(long loop, int receives, int sends);

    public static native int turn(long loop, int receives, int sends, int spins, int timeoutMs);

    public static native int wake(long loop);

    public static native int destroy(long loop);
}
