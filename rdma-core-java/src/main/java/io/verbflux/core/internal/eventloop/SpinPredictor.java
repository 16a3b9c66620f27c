package io.verbflux.core.internal.eventloop;

/**
 * Says whether to spin before sleeping, by how the last spins ended. Spinning goes on until a few in a row have found
 * nothing. After that it is tried again, at intervals that double. One thread calls.
 */
final class SpinPredictor {
    static final int MAX_CREDIT = 4;
    static final int MAX_SKIPS = 256;

    private int credit = MAX_CREDIT;
    private int interval = 1;
    private int skips;

    boolean shouldSpin() {
        if (skips == 0) {
            return true;
        }
        skips--;
        return false;
    }

    void onHit() {
        credit = Math.min(MAX_CREDIT, credit + 1);
        interval = credit == MAX_CREDIT ? 1 : interval;
    }

    /** A miss counts double, as it has cost the whole spin. */
    void onMiss() {
        credit = Math.max(0, credit - 2);
        if (credit == 0) {
            skips = interval;
            interval = Math.min(MAX_SKIPS, 2 * interval);
        }
    }
}
