package io.verbflux.core.internal.connection;

import io.verbflux.core.Negotiated;
import io.verbflux.core.Provider;
import io.verbflux.core.Transport;
import io.verbflux.core.Wire;
import io.verbflux.core.internal.protocol.NegotiatedParams;

/** The part of the negotiated parameters that users see. */
record NegotiatedView(
        int initiatorDepth,
        int responderResources,
        int sendWindow,
        int receiveWindow,
        int bufferBytes,
        int maxMessageBytes,
        Provider provider,
        Wire wire,
        Transport transport)
        implements Negotiated {

    static NegotiatedView ofRaw(NegotiatedParams params, RawHandshake.Outcome raw, Provider provider, Wire wire) {
        return new NegotiatedView(
                params.depths().initiator(),
                params.depths().responder(),
                raw.sendBuffers(),
                raw.queue().buffers(),
                params.bufferBytes(),
                params.maxMessageBytes(),
                provider,
                wire,
                Transport.RC);
    }

    static NegotiatedView of(NegotiatedParams params, Provider provider, Wire wire) {
        return new NegotiatedView(
                params.depths().initiator(),
                params.depths().responder(),
                params.depths().sendWindow(),
                params.depths().receiveWindow(),
                params.bufferBytes(),
                params.maxMessageBytes(),
                provider,
                wire,
                params.xrc() ? Transport.XRC : Transport.RC);
    }
}
