package io.verbflux.core.internal.tls;

import io.verbflux.core.Tls;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** What a {@link Tls} says. Any thread may call. */
public record TlsSettings(
        BiFunction<String, Integer, SSLEngine> engines,
        @Nullable String serverName,
        boolean requiresClientCertificate,
        boolean allowsPlaintextGrants) {
    /** Keeps the settings out of the public methods of {@link Tls}. */
    @SuppressWarnings("NullAway.Init")
    private static Function<Tls, TlsSettings> unwrapper;

    public static void setUnwrapper(Function<Tls, TlsSettings> function) {
        unwrapper = function;
    }

    public static TlsSettings of(Tls tls) {
        return unwrapper.apply(tls);
    }

    /** The engine for a connection with that peer. Throws what the user's context or function throws. */
    public SSLEngine newEngine(boolean isClient, String peerHost, int peerPort) {
        SSLEngine engine = Objects.requireNonNull(
                engines.apply(isClient && serverName != null ? serverName : peerHost, peerPort),
                "the function of Tls.of returned null");
        engine.setUseClientMode(isClient);
        engine.setEnabledProtocols(new String[] {"TLSv1.3"});
        if (isClient) {
            SSLParameters parameters = engine.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            engine.setSSLParameters(parameters);
        } else if (requiresClientCertificate) {
            engine.setNeedClientAuth(true);
        }
        return engine;
    }
}
