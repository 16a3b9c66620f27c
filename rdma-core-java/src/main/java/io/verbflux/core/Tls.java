package io.verbflux.core;

import io.verbflux.core.internal.runtime.RuntimeSettings;
import java.util.Objects;
import java.util.function.BiFunction;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/**
 * How a server or a client runs TLS 1.3. A client checks the server's certificate against its {@code host}. It is
 * immutable, so any thread may call: a setter returns a copy.
 */
public final class Tls {
    private static final String[] PROTOCOLS = {"TLSv1.3"};

    private final BiFunction<String, Integer, SSLEngine> engines;
    private final @Nullable String serverName;
    private final boolean requiresClientCertificate;
    private final boolean allowsPlaintextGrants;

    private Tls(
            BiFunction<String, Integer, SSLEngine> engines,
            @Nullable String serverName,
            boolean requiresClientCertificate,
            boolean allowsPlaintextGrants) {
        this.engines = engines;
        this.serverName = serverName;
        this.requiresClientCertificate = requiresClientCertificate;
        this.allowsPlaintextGrants = allowsPlaintextGrants;
    }

    /** With the keys and the trusted certificates of that context. */
    public static Tls of(SSLContext context) {
        return of(Objects.requireNonNull(context, "context")::createSSLEngine);
    }

    /**
     * With an engine of the function's for each connection, which is how to use BoringSSL or to change certificates
     * without a restart. It gets the peer's host and port, and must pass them to a client's engine. It is never called
     * on a loop, so it may block. What it throws fails that connection.
     */
    public static Tls of(BiFunction<String, Integer, SSLEngine> engines) {
        return new Tls(Objects.requireNonNull(engines, "engines"), null, false, false);
    }

    /** A server refuses every client that has no certificate which it trusts. A client ignores this. */
    public Tls requireClientCertificate() {
        return new Tls(engines, serverName, true, allowsPlaintextGrants);
    }

    /**
     * Lets this end make grants. The READs, WRITEs and atomics on them are neither encrypted nor signed. Without this,
     * a grant fails with an {@link UnsupportedFeatureException}.
     */
    public Tls allowPlaintextGrants() {
        return new Tls(engines, serverName, requiresClientCertificate, true);
    }

    /**
     * A client expects this name in the server's certificate, in place of its {@code host}. A server ignores this.
     *
     * @throws IllegalArgumentException unless it is a host name or an address
     */
    public Tls serverName(String name) {
        return new Tls(engines, RuntimeSettings.checkHost(name), requiresClientCertificate, allowsPlaintextGrants);
    }

    /** Whether {@link #allowPlaintextGrants()} was called. */
    public boolean allowsPlaintextGrants() {
        return allowsPlaintextGrants;
    }

    /**
     * The engine that a connection with that peer gets, with these settings applied. Throws what the context or the
     * function throws.
     */
    public SSLEngine newEngine(boolean isClient, String peerHost, int peerPort) {
        SSLEngine engine = Objects.requireNonNull(
                engines.apply(isClient && serverName != null ? serverName : peerHost, peerPort),
                "the function of Tls.of returned null");
        engine.setUseClientMode(isClient);
        engine.setEnabledProtocols(PROTOCOLS.clone());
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
