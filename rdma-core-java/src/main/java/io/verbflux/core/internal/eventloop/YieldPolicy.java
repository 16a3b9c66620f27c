package io.verbflux.core.internal.eventloop;

/**
 * Says whether a spinning loop may yield its core. A yield is the cheapest way to run a thread that the loop waits for. But
 * a thread that never blocks keeps the core for a whole time slice, where a loop that slept would be let in as it wakes. So
 * a long yield ends yielding for a time, which doubles while the core stays that busy. One thread calls.
 */
final class YieldPolicy {
    /** Shorter than a time slice. */
    static final long LONG_YIELD_NS = 500_000;

    static final long MIN_PAUSE_NS = 20_000_000;
    static final long MAX_PAUSE_NS = 2_560_000_000L;

    private long pauseNs;
    private long pausedAtNs;

    boolean mayYield(long nowNs) {
        return pauseNs == 0 || nowNs - pausedAtNs >= pauseNs;
    }

    void onYield(long startNs, long endNs) {
        if (endNs - startNs >= LONG_YIELD_NS) {
            boolean isStillBusy = pauseNs != 0 && startNs - pausedAtNs < pauseNs + MIN_PAUSE_NS;
            pauseNs = isStillBusy ? Math.min(MAX_PAUSE_NS, 2 * pauseNs) : MIN_PAUSE_NS;
            pausedAtNs = endNs;
        }
    }
}
