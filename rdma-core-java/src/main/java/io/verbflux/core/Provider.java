package io.verbflux.core;

/** Which implementation of verbs carries a connection. */
public enum Provider {
    /**
     * A server listens through both providers. A client uses {@link #VERBS} if a route resolves and a listener answers
     * there, and else {@link #EMBEDDED}.
     */
    AUTO,
    /** An RDMA device, through libibverbs and librdmacm. It never falls back. */
    VERBS,
    /** The software device inside verbflux. It needs no hardware and no privileges. */
    EMBEDDED
}
