package io.verbflux.core.internal.protocol;

/**
 * The credits above the floors, lent in equal shares to the peers that have declared a backlog. A reserve is lent only
 * to consumers, whose subscribers are taking messages, so that stalled streams cannot slow them. Any thread may call.
 */
public final class CreditPool {
    /** Twice what can be in flight, which is enough for the full rate. */
    private static final int MAX_RESERVE_SHARE = 2 * Credits.MAX_RECEIVE_CREDITS;

    private final int capacity;
    private final int reserve;
    private int borrowers;
    private int consumers;
    private volatile int free;
    private volatile int share;
    private volatile int reserveShare;

    public CreditPool(int capacity) {
        this(capacity, 0);
    }

    /** The reserve is part of the capacity. */
    public CreditPool(int capacity, int reserve) {
        this.capacity = capacity;
        this.reserve = reserve;
        this.free = capacity;
        count(0, 0);
    }

    /** Rounded down: a remainder that only some could have would make those few faster for good. */
    int share() {
        return share;
    }

    /** What a consumer may have, whatever the others hold. */
    int reserveShare() {
        return reserveShare;
    }

    public int lent() {
        return capacity - free;
    }

    synchronized void count(int moreBorrowers, int moreConsumers) {
        borrowers += moreBorrowers;
        consumers += moreConsumers;
        share = (capacity - reserve) / Math.max(1, borrowers);
        reserveShare = Math.min(MAX_RESERVE_SHARE, reserve / Math.max(1, consumers));
    }

    /** Takes up to {@code wanted} credits, or gives some back if it is negative. Returns the change. */
    int borrow(int wanted, boolean fromReserve) {
        int kept = fromReserve ? 0 : reserve;
        if (wanted > 0 && free <= kept) {
            return 0;
        }
        synchronized (this) {
            int taken = Math.min(wanted, Math.max(0, free - kept));
            free -= taken;
            return taken;
        }
    }

    /** Takes all of them or none. */
    synchronized boolean tryBorrow(int wanted, boolean fromReserve) {
        return wanted <= free - (fromReserve ? 0 : reserve) && borrow(wanted, fromReserve) == wanted;
    }
}
