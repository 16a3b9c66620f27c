package io.verbflux.core.internal.connection;

import org.jspecify.annotations.Nullable;

/** Whoever is making a connection, and hears how its first words go. The connection's loop calls. */
interface HandshakeListener {
    /** On a server, the client's token has come; on a client, with no token, the server has admitted it. */
    void onHandshake(Connection connection, byte[] token);

    /** On a server: the client is let in. */
    default void onAdmitted() {}

    /** The connection has stopped sending, and is about to disconnect. */
    default void onEnding() {}

    /** The peer is closing the connection, perhaps with a reason. */
    default void onPeerClose(@Nullable String failure) {}

    /** The connection is over. It may have been greeted or not. */
    default void onEnded(RuntimeException cause) {}

    /** The connection has ended, and holds no messages any more. */
    default void onEmptied() {}

    /** Its handler is done too, or has had the peer timeout for that. */
    default void onFinished() {}
}
