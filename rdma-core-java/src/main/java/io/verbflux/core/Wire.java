package io.verbflux.core;

/** What carries a connection's bytes. */
public enum Wire {
    /** An RDMA device. */
    FABRIC,
    /** The embedded device, between two ends in one network namespace. */
    SHARED_MEMORY,
    /** The embedded device, between all other ends, or if either sets {@code -Dverbflux.embedded.wire=tcp}. */
    TCP
}
