package io.verbflux.core;

/** Something that only some devices can do. */
public enum Feature {
    /** Connections share receive buffers. Without it, each has its own. */
    SHARED_RECEIVE_QUEUE,
    /** {@link Transport#XRC}. */
    XRC,
    /** Type 2 memory windows, which tie a grant to one connection. */
    MEMORY_WINDOWS,
    /** Fetch-and-add and compare-and-swap on remote memory. */
    ATOMICS,
    /** Unreliable datagrams. */
    DATAGRAMS,
    /** Datagrams to a multicast group. */
    MULTICAST,
    /** Datagrams that are sent under another queue pair's number. */
    SOURCE_QPN
}
