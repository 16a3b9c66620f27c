package io.verbflux.internal;

import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectRequest;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.connection.Options;
import io.verbflux.core.internal.connection.PeerLog;
import io.verbflux.core.internal.eventloop.Tasks;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** What a server does with each client: it asks {@code admit}, and then runs the handler. */
public record ClientAcceptor(
        Function<? super ConnectRequest, ? extends Mono<Boolean>> admit,
        @Nullable Function<? super RdmaConnection, ? extends Publisher<Void>> handler) {
    public static final ClientAcceptor DEFAULT = new ClientAcceptor(request -> Mono.just(true), null);

    public ClientAcceptor withAdmit(Function<? super ConnectRequest, ? extends Mono<Boolean>> value) {
        return new ClientAcceptor(value, handler);
    }

    public ClientAcceptor withHandler(Function<? super RdmaConnection, ? extends Publisher<Void>> value) {
        return new ClientAcceptor(admit, value);
    }

    /** The client's loop calls. */
    void receive(Connection connection, byte[] token) {
        try {
            Disposable decision = Mono.<Boolean>defer(() -> admit.apply(new Request(connection.remoteAddress(), token)))
                    .defaultIfEmpty(false)
                    .subscribe(
                            admitted -> connection.execute(() -> decide(connection, admitted)),
                            failure -> onAdmitFailed(connection, failure));
            connection.closer().whenDisposed(() -> Tasks.runCallback(decision::dispose));
        } catch (Throwable fatal) {
            onAdmitFailed(connection, fatal);
        }
    }

    private static void onAdmitFailed(Connection connection, Throwable failure) {
        connection.closer().fail("its admit function failed; the server's log has the cause.");
        connection.log().log(
                PeerLog.Kind.ADMIT_FAILURE, Level.WARNING, "admit failed for " + connection.peerName(), failure);
    }

    private void decide(Connection connection, boolean admitted) {
        if (!admitted) {
            connection.closer().fail("it does not admit this client. Check the token.");
        } else if (connection.admit()) {
            handle(connection);
        }
    }

    private void handle(Connection connection) {
        RdmaConnection reactive = new ReactiveConnection(connection);
        connection.setOrigin(reactive);
        if (handler == null) {
            connection.closer().whenDisposed(() -> connection.closer().close(Options.DEFAULT_GRACE));
        } else {
            HandlerRun.start(connection, reactive, handler);
        }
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
