package io.verbflux.perf.internal.bench.compare;

/**
 * The circumstances in which every implementation of a row does its work.
 *
 * @param perSecond the pace of {@link Trial.Work#PACED}, or 0 for none
 * @param busyProcesses how many other processes compete for the cores
 * @param sleeps whether threads sleep while they wait, so that verbflux has its default idle mode
 * @param tls the engine that both sides use
 * @param runFactor how many times longer than usual a run is, for work that gives few samples
 */
record Conditions(int perSecond, int busyProcesses, Cores cores, boolean sleeps, int runFactor, TlsEngine tls) {
    Conditions(int perSecond, int busyProcesses, Cores cores, boolean sleeps, int runFactor) {
        this(perSecond, busyProcesses, cores, sleeps, runFactor, TlsEngine.NONE);
    }

    static Conditions secure(TlsEngine tls) {
        return new Conditions(0, 0, Cores.ANY, false, 1, tls);
    }

    static final Conditions USUAL = new Conditions(0, 0, Cores.ANY, false, 1);
    static final Conditions LONG_RUNS = new Conditions(0, 0, Cores.ANY, false, 5);
    /** Each peer must have several bursts in a run. */
    static final Conditions MANY_PEERS = new Conditions(0, 0, Cores.ANY, false, 50);

    static final Conditions ONE_CORE = new Conditions(0, 0, Cores.ONE, true, 1);
    static final Conditions PINNED = new Conditions(0, 0, Cores.ONE_EACH, false, 1);

    static Conditions paced(int perSecond, int busyProcesses) {
        return new Conditions(perSecond, busyProcesses, Cores.TWO, true, perSecond < 1000 ? 15 : 5);
    }

    Conditions at(int otherPerSecond) {
        return new Conditions(otherPerSecond, busyProcesses, cores, sleeps, runFactor, tls);
    }
}
