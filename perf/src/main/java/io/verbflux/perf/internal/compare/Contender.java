package io.verbflux.perf.internal.compare;

import io.verbflux.perf.internal.bench.Measurement;
import java.io.IOException;

/**
 * One transport's two sides, which run in two processes. Each trial opens and closes everything, so that between trials
 * no thread runs and only the compiled code remains.
 */
interface Contender {
    /** The side that echoes, counts or is read, on threads of its own until {@code resources} is closed. */
    record Responder(String address, AutoCloseable resources) {}

    /** A measurement, and what it ran on. */
    record Outcome(String provider, Measurement measurement) {}

    Responder respond(Trial trial) throws IOException;

    Outcome drive(Trial trial, String address) throws InterruptedException;
}
