package io.verbflux.core.internal.device;

import io.verbflux.core.RdmaException;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.jni.NativeOs;

/** Turns the native library's {@code -errno} into an exception that says what failed and what helps. */
public final class Errors {
    public static final String RAISE_MEMLOCK =
            "Raise it with `ulimit -l`, LimitMEMLOCK= (systemd) or --ulimit memlock=-1 (Docker).";

    private Errors() {}

    /** Returns {@code result} unless it is an error. {@code what} completes "cannot ...". */
    public static long check(long result, String what) {
        if (result < 0) {
            throw of((int) -result, what);
        }
        return result;
    }

    /** Whether this process has run out of something, which says nothing about the peer or the route. */
    public static boolean isShortage(int errno) {
        return errno == NativeOs.EMFILE || errno == NativeOs.ENFILE || errno == NativeOs.ENOMEM;
    }

    public static RdmaException of(int errno, String what) {
        String text = "cannot " + what + ": " + NativeOs.describe(errno) + ".";
        return switch (errno) {
            case NativeOs.EMFILE, NativeOs.ENFILE ->
                new ResourceLimitException(text + " Raise the limit with `ulimit -n` or LimitNOFILE= (systemd).");
            case NativeOs.ENOMEM, NativeOs.EPERM ->
                new ResourceLimitException(
                        text + " On an RDMA device, that is usually the memlock limit. " + RAISE_MEMLOCK);
            case NativeOs.EFAULT ->
                new RdmaException(
                        text
                                + " Most file systems do not let a device write to a mapped file: map it READ_ONLY, or use tmpfs. It must not be longer than the file.");
            case NativeOs.EOPNOTSUPP -> new UnsupportedFeatureException(text);
            case NativeOs.ENODEV -> new RdmaException(text + " Check the device with `rdma link`.");
            default -> new RdmaException(text);
        };
    }

    /** A size as people write it, such as {@code 64 MiB} or {@code 1.5 KiB}. */
    public static String size(long bytes) {
        String[] units = {"bytes", "KiB", "MiB", "GiB", "TiB"};
        int unit = Math.min(units.length - 1, (63 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10);
        long tenths = Math.round(10.0 * bytes / (1L << (10 * unit)));
        return tenths / 10 + (tenths % 10 == 0 ? "" : "." + tenths % 10) + " " + units[unit];
    }
}
