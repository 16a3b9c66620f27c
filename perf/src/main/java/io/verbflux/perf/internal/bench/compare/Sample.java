package io.verbflux.perf.internal.bench.compare;

/**
 * A counted run, between two measurements of a cache line's round trip. A host can move a virtual machine's cores nearer
 * together or further apart at any time, which changes every figure: the measurements show which state a run had.
 */
record Sample(Implementation implementation, int round, ProcessPair.Run run, long lineBeforeNs, long lineAfterNs) {
    /** Lines at different addresses differ by less than this factor, and the states by more. */
    private static final double SAME_STATE = 1.7;

    /** A longer round trip waited for the scheduler: its two threads did not each have a core. */
    static final long MAX_LINE_NS = 10_000;

    double lineNs() {
        return (lineBeforeNs + lineAfterNs) / 2.0;
    }

    /** Whether no compiler was busy, and two cores were free before and after. */
    boolean isUndisturbed() {
        return run.isQuiet() && Math.max(lineBeforeNs, lineAfterNs) <= MAX_LINE_NS;
    }

    /** Whether it ran undisturbed, in the state where a line's round trip is about {@code stateNs}. */
    boolean isSteadyAt(double stateNs) {
        return isUndisturbed()
                && alike((double) lineBeforeNs, (double) lineAfterNs)
                && alike((double) lineBeforeNs, stateNs)
                && alike((double) lineAfterNs, stateNs);
    }

    private static boolean alike(double oneNs, double otherNs) {
        return Math.max(oneNs, otherNs) <= SAME_STATE * Math.min(oneNs, otherNs);
    }
}
