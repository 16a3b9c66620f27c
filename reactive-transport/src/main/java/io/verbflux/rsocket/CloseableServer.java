package io.verbflux.rsocket;

import io.rsocket.Closeable;
import io.verbflux.BoundServer;
import java.net.InetSocketAddress;
import reactor.core.publisher.Mono;

/** An RSocket server that is listening. Any thread may call. */
@SuppressWarnings("exports") // Whoever uses this class requires RSocket too.
public final class CloseableServer implements Closeable {
    private final BoundServer server;

    CloseableServer(BoundServer server) {
        this.server = server;
    }

    /** The port that it listens on. */
    public int port() {
        return server.port();
    }

    /** The address that it listens on. */
    public InetSocketAddress address() {
        return server.address();
    }

    /** Stops accepting and closes each connection, without waiting. Requests that are still open fail. */
    @Override
    public void dispose() {
        server.disposeGracefully().onErrorComplete().subscribe();
    }

    /** Whether it has begun to end. */
    @Override
    public boolean isDisposed() {
        return server.isDisposed();
    }

    /** Completes on a loop once the port is free and every connection is gone. It never fails. */
    @Override
    public Mono<Void> onClose() {
        return server.onDispose();
    }

    /** Names the address. */
    @Override
    public String toString() {
        return "RSocket " + server;
    }
}
