package io.verbflux.internal;

import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectRequest;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.connection.Options;
import io.verbflux.core.internal.connection.PeerLog;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.internal.call.CallServer;
import io.verbflux.internal.call.CallSettings;
import io.verbflux.internal.call.Interceptors;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** What a server does with each client: it asks {@code admit}, and then serves its calls and runs the handler. */
public record ClientAcceptor(
        Function<? super ConnectRequest, ? extends Mono<Boolean>> admit,
        @Nullable Function<? super RdmaConnection, ? extends Publisher<Void>> handler,
        CallSettings calls) {
    public static final ClientAcceptor DEFAULT =
            new ClientAcceptor(request -> Mono.just(true), null, CallSettings.DEFAULT);

    public ClientAcceptor withAdmit(Function<? super ConnectRequest, ? extends Mono<Boolean>> value) {
        return new ClientAcceptor(value, handler, calls);
    }

    public ClientAcceptor withHandler(Function<? super RdmaConnection, ? extends Publisher<Void>> value) {
        return new ClientAcceptor(admit, value, calls);
    }

    public ClientAcceptor withCalls(CallSettings value) {
        return new ClientAcceptor(admit, handler, value);
    }

    /** The client's loop calls. */
    void receive(Connection connection, byte[] token, CallServer callServer) {
        try {
            Disposable decision = Mono.<Boolean>defer(() -> admit.apply(new Request(connection, token)))
                    .defaultIfEmpty(false)
                    .subscribe(
                            admitted -> connection.execute(() -> decide(connection, admitted, callServer)),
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

    private void decide(Connection connection, boolean admitted, CallServer callServer) {
        if (!admitted) {
            connection
                    .closer()
                    .fail("it does not admit this client. Check the token"
                            + (connection.peerCertificates().isEmpty() ? "." : " and the certificate."));
        } else if (connection.admit()) {
            handle(connection, callServer);
        }
    }

    private void handle(Connection connection, CallServer callServer) {
        RdmaConnection reactive = new ReactiveConnection(connection, Interceptors.NONE);
        callServer.serve(connection, reactive);
        connection.setOrigin(reactive);
        if (handler == null) {
            connection.closer().whenDisposed(() -> connection.closer().close(Options.DEFAULT_GRACE));
        } else {
            HandlerRun.start(connection, reactive, handler);
        }
    }

    private static final class Request implements ConnectRequest {
        private final InetSocketAddress remoteAddress;
        private final List<X509Certificate> peerCertificates;
        private final byte[] token;

        Request(Connection connection, byte[] token) {
            this.remoteAddress = connection.remoteAddress();
            this.peerCertificates = connection.peerCertificates();
            this.token = token;
        }

        @Override
        public List<X509Certificate> peerCertificates() {
            return peerCertificates;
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
