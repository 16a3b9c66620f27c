package io.verbflux.core;

/** What a loop does when it has no work. */
public enum Idle {
    /** Spins briefly, then sleeps. While spinning finds no work, it sleeps at once. */
    ADAPTIVE,
    /** Never sleeps while it has a connection: the lowest latency, for a whole core. */
    SPIN,
    /** Sleeps at once: the least CPU, for a wake-up on each message. */
    SLEEP
}
