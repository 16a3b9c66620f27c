package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.Workload;

/**
 * Runs a trial on one transport. Its two sides run in two processes. Each trial opens and closes everything, so that between trials
 * no thread runs and only the compiled code remains.
 */
interface Adapter {
    /** The side that echoes, counts or is read, on threads of its own until {@code resources} is closed. */
    record Responder(String address, AutoCloseable resources) {
        /** For work that needs no second side. */
        static final Responder NONE = new Responder("", () -> {});
    }

    /** The side that sends and times, and what it runs on. */
    record Driver(String medium, Workload workload, AutoCloseable resources) {}

    Responder respond(Trial trial) throws Exception;

    Driver connect(Trial trial, String address) throws Exception;
}
