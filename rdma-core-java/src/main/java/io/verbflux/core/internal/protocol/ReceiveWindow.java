package io.verbflux.core.internal.protocol;

/**
 * The receiver's side of one counter: a receive queue's credits or a stream's window. What the peer may still send,
 * plus what it sent and is not yet freed, never exceeds the floor plus what is borrowed.
 */
public class ReceiveWindow {
    private final String name;
    private final int floor;
    private final int maxSurplus;
    private final CreditPool creditPool;

    private int limit;
    private int nextLimit;
    private int spent;
    private int freed;
    private int borrowed;
    private boolean wanted;

    public ReceiveWindow(String name, int floor, int max, CreditPool creditPool) {
        this.name = name;
        this.floor = floor;
        this.maxSurplus = Math.max(0, max - floor);
        this.creditPool = creditPool;
        this.limit = floor;
        this.nextLimit = floor;
    }

    /** What the peer may still spend. */
    int remaining() {
        return limit - spent;
    }

    void spend(int count) {
        if (count > remaining()) {
            throw new ProtocolViolation(
                    "a frame beyond its " + name + ": it spent " + count + " and had " + remaining());
        }
        spent += count;
    }

    /** The buffers behind {@code count} spent credits can be used again. */
    public void free(int count) {
        freed += count;
    }

    void setWanted(boolean wanted) {
        if (this.wanted != wanted) {
            this.wanted = wanted;
            creditPool.countBorrowers(wanted ? 1 : -1);
        }
    }

    /** Moves towards the peer's fair share, and works out the limit that the next frame would announce. */
    void refresh() {
        if (!wanted && borrowed == 0) {
            nextLimit = limit + Math.max(0, freed + floor - limit);
            return;
        }
        int surplus = wanted ? Math.min(maxSurplus, creditPool.share()) : 0;
        int needed = Math.max(surplus, limit - freed - floor);
        if (needed != borrowed) {
            borrowed += creditPool.borrow(needed - borrowed);
        }
        nextLimit = limit + Math.max(0, freed + floor + Math.min(surplus, borrowed) - limit);
    }

    boolean hasGrown() {
        return nextLimit != limit;
    }

    /** Whether the growth is worth a frame of its own: a quarter of what the peer would then have, and more than
     * a single credit unless the peer is about to run out. */
    boolean isDue() {
        int growth = nextLimit - limit;
        return growth > (remaining() > 1 ? 1 : 0) && 3 * growth >= remaining();
    }

    int announce() {
        limit = nextLimit;
        return limit;
    }

    /** Nothing more can arrive: keeps only what covers the buffers that are still in use. */
    public void close() {
        setWanted(false);
        limit = spent;
        nextLimit = spent;
        borrowed += creditPool.borrow(Math.min(0, Math.max(0, spent - freed - floor) - borrowed));
    }

    /** After {@link #close}, returns the rest of the borrowed credits, although their buffers are still in use. */
    public void forgive() {
        borrowed += creditPool.borrow(-borrowed);
    }
}
