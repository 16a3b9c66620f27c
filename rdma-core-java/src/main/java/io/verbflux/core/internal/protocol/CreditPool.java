package io.verbflux.core.internal.protocol;

/**
 * The credits above the floors, lent in equal shares to the peers that have declared a backlog. Any thread may call.
 */
public final class CreditPool {
    private final int capacity;
    private int borrowers;
    private volatile int free;
    private volatile int share;

    public CreditPool(int capacity) {
        this.capacity = capacity;
        this.free = capacity;
        this.share = capacity;
    }

    /** Rounded down: a remainder that only some could have would make those few faster for good. */
    int share() {
        return share;
    }

    public int lent() {
        return capacity - free;
    }

    synchronized void countBorrowers(int change) {
        borrowers += change;
        share = capacity / Math.max(1, borrowers);
    }

    /** Takes up to {@code wanted} credits, or gives some back if it is negative. Returns the change. */
    int borrow(int wanted) {
        if (wanted > 0 && free == 0) {
            return 0;
        }
        synchronized (this) {
            int taken = Math.min(wanted, free);
            free -= taken;
            return taken;
        }
    }
}
