package io.verbflux.core.internal.counters;

import java.util.Arrays;

/** A connection's figures at one moment, which its parts fill in. One thread calls. */
public final class Sample {
    final long[] slots = new long[Counter.SLOTS];

    public void add(Counter counter, long amount) {
        slots[counter.slot()] += amount;
    }

    public void stalledBy(Stall reason) {
        slots[Counter.STALLS.slot()] |= reason.bit();
    }

    void clear() {
        Arrays.fill(slots, 0);
    }
}
