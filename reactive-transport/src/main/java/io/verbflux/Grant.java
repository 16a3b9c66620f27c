package io.verbflux;

import io.verbflux.core.RemoteRegion;
import reactor.core.publisher.Mono;

/**
 * A peer's leave to use a range of local memory. It ends with {@link #revoke()}, its connection or its region. Any
 * thread may call, also after that. Only verbflux implements it.
 */
public interface Grant {
    /** What the peer needs. Send it with {@link RemoteRegion#codec()}. */
    RemoteRegion remote();

    /**
     * Ends the grant, and completes when no access through it can happen any more. It needs nothing of the peer, whose
     * next use of the grant ends the connection. On a grant that has ended, it just completes. It signals on the
     * connection's loop, and fails with an {@link io.verbflux.core.RdmaException} only if the device does.
     */
    Mono<Void> revoke();

    /**
     * As {@link #revoke()}, but tells the peer first. Its operations that have started finish, later ones on this grant
     * fail alone with a {@link io.verbflux.core.RemoteAccessException} that {@code wasRevoked()}, and the connection
     * stays. A peer that has not answered within {@code peerTimeout} loses the grant all the same. Cancelling does not
     * stop it.
     *
     * <p>That protects uses of {@link #remote()} and its slices on this grant's connection. A raw peer, another
     * connection and a {@link RemoteRegion#of} get no notice.
     */
    Mono<Void> revokeGracefully();

    /**
     * Whether the key works on this grant's connection alone. If not, it works on every connection of the same
     * protection domain, for a peer that learns or guesses it. That is so on XRC and raw connections, on a device
     * without memory windows, for more than 2 GiB, and for a read-only buffer.
     */
    boolean isConnectionScoped();
}
