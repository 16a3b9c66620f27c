package io.verbflux.core.internal.connection;

import io.verbflux.core.ConnectFailedException;
import org.jspecify.annotations.Nullable;

/** Receives the events of a connection's admission and end, on its event loop. */
interface HandshakeListener {
    /** On a server, the client has sent its token. On a client, the server has admitted it, and the token is empty. */
    void onHandshake(Connection connection, byte[] token);

    /** On a client: its end of the TLS handshake has failed. The connection goes on to tell the server, and ends. */
    default void onTlsFailed(ConnectFailedException failure) {}

    /** On a server: the client is let in. */
    default void onAdmitted() {}

    /** The connection has stopped sending, and is about to disconnect. */
    default void onEnding() {}

    /** The peer is closing the connection, perhaps with a reason. */
    default void onPeerClose(@Nullable String failure) {}

    /** The connection is over. This may come without {@link #onHandshake}. */
    default void onEnded(RuntimeException cause) {}

    /** The connection has ended, and holds no messages any more. */
    default void onEmptied() {}

    /** Its handler is done too, or has had the peer timeout for that. */
    default void onFinished() {}
}
