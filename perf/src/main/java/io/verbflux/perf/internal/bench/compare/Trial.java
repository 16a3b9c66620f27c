package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.process.RuntimeSettings;

/** The work that every implementation of a row does. The settings apply to verbflux only. */
record Trial(Work work, int sizeBytes, RuntimeSettings settings) {
    enum Work {
        LATENCY,
        RATE,
        /** As {@link #RATE}, and the receiver reads every byte. */
        SCAN,
        READ
    }

    boolean scans() {
        return work == Work.SCAN;
    }

    boolean echoes() {
        return work == Work.LATENCY;
    }
}
