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
    private boolean consuming;

    /** What long messages take, beside the frames. */
    private int held;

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
            creditPool.count(wanted ? 1 : -1, consuming ? -1 : 0);
            consuming = false;
        }
    }

    /** Whether the peer has declared a backlog. */
    public boolean isWanted() {
        return wanted;
    }

    /** Says whether the subscriber is taking messages. The window must be {@linkplain #isWanted wanted}. */
    public void setConsuming(boolean consuming) {
        if (this.consuming != consuming) {
            this.consuming = consuming;
            creditPool.count(0, consuming ? 1 : -1);
        }
    }

    /** Sets aside units for a long message that waits for its subscriber, if a full window would have room for it. */
    public boolean tryHold(int units) {
        boolean fits = units <= floor + maxSurplus - held - (spent - freed)
                && creditPool.tryBorrow(units, held + units <= floor);
        held += fits ? units : 0;
        return fits;
    }

    /** Gives back what {@link #tryHold} took, unless that was {@linkplain #forgive forgiven}. */
    public void unhold(int units) {
        held += creditPool.borrow(-Math.min(units, held), false);
    }

    /** Moves towards the peer's fair share, and works out the limit that the next frame would announce. */
    void refresh() {
        if (!wanted && borrowed == 0) {
            nextLimit = limit + Math.max(0, freed + floor - limit);
            return;
        }
        int assured = consuming ? Math.min(maxSurplus, creditPool.reserveShare()) : 0;
        int surplus = wanted ? Math.max(assured, Math.min(maxSurplus, creditPool.share())) : 0;
        int needed = Math.max(surplus, limit - freed - floor);
        if (needed != borrowed) {
            borrowed += creditPool.borrow(needed - borrowed, false);
        }
        if (borrowed < assured) {
            borrowed += creditPool.borrow(assured - borrowed, true);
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
        borrowed += creditPool.borrow(Math.min(0, Math.max(0, spent - freed - floor) - borrowed), false);
    }

    /** After {@link #close}, returns the rest of the borrowed credits, although their buffers are still in use. */
    public void forgive() {
        borrowed += creditPool.borrow(-borrowed, false);
        unhold(held);
    }
}
