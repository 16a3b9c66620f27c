package io.verbflux.core.internal.stream;

/**
 * Says when a pump should stop asking slow publishers, as its frames can hold thousands of values. Reading the clock costs
 * more than a value, so it does that late, and ever more rarely. Only the loop calls.
 */
final class PumpTimer {
    private static final long LIMIT_NS = 1_000_000;
    private static final int VALUES_BEFORE_START = 64;
    private static final int VALUES_BEFORE_FIRST_CHECK = 128;
    private static final int CHECK_FACTOR = 4;

    private final Host host;
    private int values;
    private int checkAt = VALUES_BEFORE_START;
    private long startNs;
    private boolean isOver;

    PumpTimer(Host host) {
        this.host = host;
    }

    /** Counts values that a publisher has emitted when asked, and returns whether the time is up. */
    boolean count(int moreValues) {
        values += moreValues;
        if (values >= checkAt) {
            check();
        }
        return isOver;
    }

    private void check() {
        long nowNs = host.nanoTime();
        if (checkAt == VALUES_BEFORE_START) {
            startNs = nowNs;
            checkAt = VALUES_BEFORE_FIRST_CHECK;
        } else {
            isOver = nowNs - startNs > LIMIT_NS;
            checkAt *= CHECK_FACTOR;
        }
    }

    void reset() {
        values = 0;
        checkAt = VALUES_BEFORE_START;
        isOver = false;
    }
}
