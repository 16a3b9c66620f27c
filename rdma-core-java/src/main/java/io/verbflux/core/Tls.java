package io.verbflux.core;

import io.verbflux.core.internal.runtime.RuntimeSettings;
import io.verbflux.core.internal.tls.TlsSettings;
import java.util.Objects;
import java.util.function.BiFunction;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * How a server or a client runs TLS 1.3. A client checks the server's certificate against its {@code host}. It is
 * immutable, so any thread may call: a setter returns a copy.
 */
public final class Tls {
    static {
        TlsSettings.setUnwrapper(tls -> tls.settings);
    }

    private final TlsSettings settings;

    private Tls(
            BiFunction<String, Integer, SSLEngine> engines,
            @Nullable String serverName,
            boolean requiresClientCertificate,
            boolean allowsPlaintextGrants) {
        settings = new TlsSettings(engines, serverName, requiresClientCertificate, allowsPlaintextGrants);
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
        return new Tls(settings.engines(), settings.serverName(), true, settings.allowsPlaintextGrants());
    }

    /**
     * Lets this end make grants. The READs, WRITEs and atomics on them are neither encrypted nor signed. Without this,
     * a grant fails with an {@link UnsupportedFeatureException}.
     */
    public Tls allowPlaintextGrants() {
        return new Tls(settings.engines(), settings.serverName(), settings.requiresClientCertificate(), true);
    }

    /**
     * A client expects this name in the server's certificate, in place of its {@code host}. A server ignores this.
     *
     * @throws IllegalArgumentException unless it is a host name or an address
     */
    public Tls serverName(String name) {
        return new Tls(
                settings.engines(),
                RuntimeSettings.checkHost(name),
                settings.requiresClientCertificate(),
                settings.allowsPlaintextGrants());
    }
}
