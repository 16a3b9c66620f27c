package io.verbflux.core.internal.protocol;

/**
 * What one end proposes for a connection, as they travel in the private data of a request or a reply.
 *
 * @param connectionId what frames to this end must carry; in a {@link Kind#XRC_RETURN}, the client's own, as proof
 * @param queueNumber on XRC, the shared receive queue of stream 0
 * @param returnPort on XRC, where the client waits for the server to connect back
 * @param features the bits of what this end can do. A feature is used if both ends have it, and others are ignored.
 * @param transportStreams how many streams this end wants in each direction, besides stream 0 and the inboxes'
 */
public record ConnectParams(
        Kind kind,
        Depths depths,
        int bufferBytes,
        int maxMessageBytes,
        long connectionId,
        Floors floors,
        int inboxes,
        int queueNumber,
        int returnPort,
        int features,
        int transportStreams) {

    /** The feature of a key that is scoped to the connection, so that long messages can be pulled. */
    public static final int FEATURE_PULL = 1;

    /** The feature of two more streams in each direction, which carry calls. */
    public static final int FEATURE_CALLS = 2;

    /** This end runs TLS. Unlike the other features, both ends must agree on it. */
    public static final int FEATURE_TLS = 4;

    /** The feature of grants that have ids, and whose end can be announced. */
    public static final int FEATURE_REVOKE = 8;

    public enum Kind {
        RC,
        XRC,
        /** The server-to-client half of an XRC pair. */
        XRC_RETURN
    }

    public boolean isSecure() {
        return (features & FEATURE_TLS) != 0;
    }

    /** For a raw connection, on which a message is at most one buffer. */
    public ConnectParams withBuffersOf(int bytes) {
        return new ConnectParams(
                kind, depths, bytes, bytes, connectionId, floors, inboxes, queueNumber, returnPort, 0, 0);
    }

    /** The parameters for the second half of an XRC pair. */
    public ConnectParams forReturn(Depths returnDepths, long clientConnectionId) {
        return new ConnectParams(
                Kind.XRC_RETURN,
                returnDepths,
                bufferBytes,
                maxMessageBytes,
                clientConnectionId,
                floors,
                0,
                queueNumber,
                0,
                features,
                transportStreams);
    }
}
