package io.verbflux.core.internal.counters;

import java.util.List;

/** A figure of one connection. The slots are part of the file format. */
public enum Counter {
    MESSAGES_SENT(0, true),
    BYTES_SENT(1, true),
    MESSAGES_RECEIVED(2, true),
    BYTES_RECEIVED(3, true),
    /** The receive credits in hand: the fewest for any of the peer's receive queues. */
    LINK_CREDITS(4, false),
    /** The window in hand: the smallest of any stream. */
    WINDOW(5, false),
    READS_IN_FLIGHT(6, false),
    /** The {@link Stall#bit()} of each reason that held at the last sample. */
    STALLS(7, false);

    public static final List<Counter> ALL = List.of(values());

    /** These counters, and the time of each {@link Stall}, with room for later ones. */
    public static final int SLOTS = 28;

    private final int slot;
    private final boolean cumulative;

    Counter(int slot, boolean cumulative) {
        this.slot = slot;
        this.cumulative = cumulative;
    }

    public int slot() {
        return slot;
    }

    /** Whether it only grows, or else is a level. */
    public boolean isCumulative() {
        return cumulative;
    }
}
