package io.verbflux.core.internal.connection;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * A connection's {@code peerTimeout}, as a number of periodic checks. A pause of this process is one late check, and so
 * is not blamed on the peer.
 */
record PeerTimeout(Duration duration, long checkNs, long checks) {
    private static final long MIN_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long MAX_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int MIN_CHECKS = 8;

    /** The period divides the timeout, so that a stall is noticed at most one period late. */
    static PeerTimeout of(Duration duration) {
        long timeoutNs = duration.toNanos();
        long checkNs =
                Math.max(MIN_CHECK_NS, divideUp(timeoutNs, Math.max(MIN_CHECKS, divideUp(timeoutNs, MAX_CHECK_NS))));
        return new PeerTimeout(duration, checkNs, Math.max(2, divideUp(timeoutNs, checkNs)));
    }

    private static long divideUp(long dividend, long divisor) {
        return (dividend + divisor - 1) / divisor;
    }

    @Override
    public String toString() {
        return "the peerTimeout of " + Options.text(duration);
    }
}
