package io.verbflux.core.internal.protocol;

/**
 * What one end proposes for a connection, as they travel in the private data of a request or a reply.
 *
 * @param connectionId what frames to this end must carry; in a {@link Kind#XRC_RETURN}, the client's own, as proof
 * @param queueNumber on XRC, the shared receive queue of stream 0
 * @param returnPort on XRC, where the client waits for the server to connect back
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
        int returnPort) {

    public enum Kind {
        RC,
        XRC,
        /** The server-to-client half of an XRC pair. */
        XRC_RETURN
    }

    /** For a raw connection, on which a message is at most one buffer. */
    public ConnectParams withBuffersOf(int bytes) {
        return new ConnectParams(kind, depths, bytes, bytes, connectionId, floors, inboxes, queueNumber, returnPort);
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
                0);
    }
}
