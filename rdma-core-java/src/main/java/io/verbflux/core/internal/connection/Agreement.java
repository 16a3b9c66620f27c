package io.verbflux.core.internal.connection;

import io.verbflux.core.Negotiated;
import io.verbflux.core.Provider;
import io.verbflux.core.Transport;
import io.verbflux.core.Wire;
import io.verbflux.core.internal.protocol.Terms;

/** The part of the terms that users see. */
record Agreement(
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

    static Agreement ofRaw(Terms terms, RawHandshake.Outcome raw, Provider provider, Wire wire) {
        return new Agreement(
                terms.depths().initiator(),
                terms.depths().responder(),
                raw.sendBuffers(),
                raw.queue().buffers(),
                terms.bufferBytes(),
                terms.maxMessageBytes(),
                provider,
                wire,
                Transport.RC);
    }

    static Agreement of(Terms terms, Provider provider, Wire wire) {
        return new Agreement(
                terms.depths().initiator(),
                terms.depths().responder(),
                terms.depths().sendWindow(),
                terms.depths().receiveWindow(),
                terms.bufferBytes(),
                terms.maxMessageBytes(),
                provider,
                wire,
                terms.xrc() ? Transport.XRC : Transport.RC);
    }
}
