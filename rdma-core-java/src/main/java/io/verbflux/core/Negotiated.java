package io.verbflux.core;

/** What the two ends of a connection agreed on, as this end sees it. Immutable. */
public interface Negotiated {
    /** How many READs and atomics this end may have in flight. */
    int initiatorDepth();

    /** How many the peer may have in flight. */
    int responderResources();

    /** How many buffers of messages this end may send ahead of the peer's subscriber. */
    int sendWindow();

    /** How many buffers of messages the peer may send ahead of this end's subscriber. */
    int receiveWindow();

    /** The size of one buffer. Small messages share one, and larger ones travel in fragments. */
    int bufferBytes();

    /** The longest message, in either direction: the smaller of the two ends' limits. */
    int maxMessageBytes();

    /** {@link Provider#VERBS} or {@link Provider#EMBEDDED}. */
    Provider provider();

    /** What carries the bytes. A raw server's handler starts before the client has chosen, and sees TCP until then. */
    Wire wire();

    /** The transport that the client asked for. */
    Transport transport();
}
