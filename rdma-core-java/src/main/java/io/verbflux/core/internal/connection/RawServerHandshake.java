package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.connection.raw.RawSettings;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.cm.CmId;
import java.nio.charset.StandardCharsets;

/**
 * A raw server's handshake with one client. The request's private data is the token, and the request stays unanswered
 * until the client is admitted. The control thread calls, and the loop calls those of {@link HandshakeListener}.
 */
final class RawServerHandshake implements CmId.Owner, HandshakeListener {
    /** On iWARP, only its private data tells a refusal from a closed port. */
    private static final byte[] REFUSAL = "not admitted".getBytes(StandardCharsets.US_ASCII);

    private final Endpoint endpoint;
    private final Control control;
    private final CmId id;
    private final CmEvent request;
    private final HandshakeListener server;
    private final RawHandshake handshake;
    private boolean accepted;

    RawServerHandshake(
            Endpoint endpoint, CmId id, CmEvent request, Options options, RawSettings raw, HandshakeListener server) {
        this.endpoint = endpoint;
        this.control = endpoint.loopResources().context().control();
        this.id = id;
        this.request = request;
        this.server = server;
        this.handshake = new RawHandshake(endpoint, id, options, raw);
    }

    /** Prepares the connection, and asks whether to admit it. If this throws, the caller rejects. */
    void start() {
        assert control.inControlThread();
        id.setOwner(this);
        handshake.attach(request, this);
        endpoint.withConnection(connection -> onHandshake(connection, request.privateData()));
    }

    @Override
    public void onHandshake(Connection connection, byte[] token) {
        server.onHandshake(connection, token);
    }

    @Override
    public void onAdmitted() {
        server.onAdmitted();
        control.execute(() -> endpoint.guardHandshake(() -> {
            handshake.accept(request);
            accepted = true;
            handshake.queuePair().onConnected();
        }));
    }

    /** A server may speak first, but what reaches the client before the reply does is lost until a retry. */
    @Override
    public void onEvent(CmId from, CmEvent event) {
        assert control.inControlThread();
        endpoint.onEvent(event);
        if (event.type() == CmEvent.Type.ESTABLISHED) {
            endpoint.withConnection(connection -> connection.startSending(handshake.queuePair()));
        }
    }

    @Override
    public void onEnding() {
        control.execute(() -> {
            if (!accepted) {
                id.reject(REFUSAL);
            }
        });
    }

    @Override
    public void onEmptied() {
        server.onEmptied();
    }

    @Override
    public void onFinished() {
        server.onFinished();
    }
}
