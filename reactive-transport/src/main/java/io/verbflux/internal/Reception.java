package io.verbflux.internal;

import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectRequest;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.loop.Tasks;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What a server does with each client: it asks {@code admit}, and then runs the handler. */
public record Reception(
        Function<? super ConnectRequest, ? extends Mono<Boolean>> admit,
        @Nullable Function<? super RdmaConnection, ? extends Publisher<Void>> handler) {
    public static final Reception DEFAULT = new Reception(request -> Mono.just(true), null);

    public Reception withAdmit(Function<? super ConnectRequest, ? extends Mono<Boolean>> value) {
        return new Reception(value, handler);
    }

    public Reception withHandler(Function<? super RdmaConnection, ? extends Publisher<Void>> value) {
        return new Reception(admit, value);
    }

    /** The client's loop calls. */
    void receive(Connection connection, byte[] token) {
        Disposable decision = Mono.<Boolean>defer(() -> admit.apply(new Request(connection.remoteAddress(), token)))
                .defaultIfEmpty(false)
                .subscribe(admitted -> connection.execute(() -> decide(connection, admitted)), failure -> {
                    Tasks.LOG.log(Level.WARNING, "admit failed for " + connection.peerName(), failure);
                    connection.close("its admit function failed; the server's log has the cause.");
                });
        connection.whenDisposed(decision::dispose);
    }

    private void decide(Connection connection, boolean admitted) {
        if (!admitted) {
            connection.close("it does not admit this client. Check the token.");
        } else if (connection.admit()) {
            handle(connection);
        }
    }

    /** A handler outlives its connection, since the messages that arrived are still there for it to take. */
    private void handle(Connection connection) {
        RdmaConnection reactive = new ReactiveConnection(connection);
        connection.setOrigin(reactive);
        if (handler == null) {
            connection.whenDisposed(() -> connection.close(null));
        } else {
            Flux.defer(() -> handler.apply(reactive))
                    .subscribe(null, failure -> onHandlerFailed(connection, failure), connection::closeAfterHandler);
        }
    }

    private static void onHandlerFailed(Connection connection, Throwable failure) {
        // A peer that leaves is routine, and no fault of the handler's.
        boolean peerLeft = failure instanceof ConnectionLostException && connection.isEnding();
        Tasks.LOG.log(
                peerLeft ? Level.DEBUG : Level.ERROR, "the handler for " + connection.peerName() + " failed", failure);
        connection.close(peerLeft ? null : "its handler failed; the server's log has the cause.");
    }

    private static final class Request implements ConnectRequest {
        private final InetSocketAddress remoteAddress;
        private final byte[] token;

        Request(InetSocketAddress remoteAddress, byte[] token) {
            this.remoteAddress = remoteAddress;
            this.token = token;
        }

        @Override
        public InetSocketAddress remoteAddress() {
            return remoteAddress;
        }

        @Override
        public byte[] token() {
            return token.clone();
        }
    }
}
