package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.connection.raw.RawSettings;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.verbs.Quirk;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import io.verbflux.core.internal.verbs.queue.RawReceiveQueue;
import java.util.List;

/**
 * What a raw client and a raw server do alike. The peer sends no {@link ConnectParams}, so this end's own apply, with
 * the depths of the connection manager. Only the control thread calls.
 */
final class RawHandshake {
    /** What a raw connection has beyond its negotiated parameters. */
    @SuppressWarnings("ArrayRecordComponent") // never compared, and copied for users
    record Outcome(RawReceiveQueue queue, int sendBuffers, byte[] peerPrivateData) {}

    private final Endpoint endpoint;
    private final CmId id;
    private final Options options;
    private final RawSettings settings;
    private final int bufferBytes;
    private final QueuePair queuePair;

    /** The endpoint takes over the id, if this succeeds. */
    RawHandshake(Endpoint endpoint, CmId id, Options options, RawSettings settings) {
        this.endpoint = endpoint;
        this.id = id;
        this.options = options;
        this.settings = settings;
        bufferBytes = Math.min(settings.bufferBytes(), options.maxMessageBytes());
        queuePair = endpoint.connectionResources().addRaw(id, settings.buffers(), bufferBytes);
    }

    QueuePair queuePair() {
        return queuePair;
    }

    /** The most that this end wants and its device allows. */
    private Depths limits() {
        return Depths.request(options.initiatorDepth(), id.device().maxDepths());
    }

    /** On a client. The receive buffers must be posted. */
    void connect() {
        id.establishRaw(false, limits(), settings.data());
    }

    /** On a server. The receive buffers must be posted. */
    void accept(CmEvent request) {
        id.establishRaw(true, depthsAfter(request), settings.data());
    }

    private Depths depthsAfter(CmEvent fromPeer) {
        Depths own = limits();
        Depths offered = fromPeer.depths().roundedDown();
        if (fromPeer.type() != CmEvent.Type.CONNECT_REQUEST && id.device().has(Quirk.SWAPS_REPLY_DEPTHS)) {
            offered = new Depths(/* initiator= */ offered.responder(), /* responder= */ offered.initiator());
        }
        return new Depths(
                Math.min(own.initiator(), offered.initiator()), Math.min(own.responder(), offered.responder()));
    }

    /** Creates the connection, from the client's request or the server's reply. */
    void attach(CmEvent fromPeer, HandshakeListener handshakeListener) {
        Depths depths = depthsAfter(fromPeer);
        ConnectParams own = endpoint.connectParams(ConnectParams.Kind.RC, depths, options, 0, 0, 0)
                .withBuffersOf(bufferBytes);
        endpoint.attach(new ConnectionSetup(
                new NegotiatedParams(fromPeer.type() != CmEvent.Type.CONNECT_REQUEST, depths, own, own),
                options,
                id::wire,
                id.localAddress(),
                id.remoteAddress(),
                queuePair.number(),
                List.of(),
                List.of(),
                new InboxTable(List.of()),
                handshakeListener,
                new Outcome(
                        endpoint.connectionResources().rawQueue(),
                        endpoint.connectionResources().sendBuffers().capacity(),
                        fromPeer.privateData())));
    }
}
