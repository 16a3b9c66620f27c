package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.process.RuntimeSettings;
import java.util.List;

/** The work that every implementation of a row does. The settings apply to verbflux only. */
record Trial(Work work, int sizeBytes, Conditions conditions, RuntimeSettings settings) {
    enum Work {
        LATENCY,
        /** Round trips from a thread that sleeps between its messages. */
        PACED,
        RATE,
        /** As {@link #RATE}, and the receiver reads every byte. */
        SCAN,
        READ,
        /** Reads of the blocks of a {@code Scatter}. */
        SCATTER,
        /** Several clients each ask for a block, get it as one message, and ask for the next. */
        BLOCKS,
        /** As {@link #RATE}, to an inbox. */
        FAN_IN;

        boolean isRoundTrip() {
            return this == LATENCY || this == PACED;
        }
    }

    /** Fast enough for the compiler, and slow enough that threads fall asleep between messages. */
    private static final int WARM_UP_PER_SECOND = 4000;

    /** Above this size, a run has only some hundred messages. */
    private static final int FEW_MESSAGES_BYTES = 1 << 20;

    /** Long enough that each transport still splits it. */
    private static final int WARM_UP_BYTES = 128 << 10;

    /** What to warm up with, in order. With few messages a second, it would take minutes to get the code compiled. */
    List<Trial> warmUps() {
        if (work == Work.PACED) {
            return List.of(at(0), at(Math.max(WARM_UP_PER_SECOND, conditions.perSecond())));
        }
        return hasLongMessages() ? List.of(new Trial(work, WARM_UP_BYTES, conditions, settings), this) : List.of(this);
    }

    boolean hasLongMessages() {
        return sizeBytes > FEW_MESSAGES_BYTES;
    }

    private Trial at(int perSecond) {
        return new Trial(work, sizeBytes, conditions.at(perSecond), settings);
    }

    boolean scans() {
        return work == Work.SCAN;
    }

    boolean echoes() {
        return work.isRoundTrip();
    }
}
