package io.verbflux.spring;

import io.verbflux.core.Tls;
import io.verbflux.spring.VerbfluxProperties.PoolSsl;
import io.verbflux.spring.VerbfluxProperties.ServerSsl;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;

/** Turns Boot's SSL bundles into TLS settings. A bundle that is reloaded serves the connections that come after. */
record Bundles(ObjectProvider<SslBundles> provider) {
    private record Loaded(SslBundle bundle, SSLContext context) {
        Loaded(SslBundle bundle) {
            this(bundle, bundle.createSslContext());
        }

        SSLEngine newEngine(String host, int port) {
            SSLEngine engine = context.createSSLEngine(host, port);
            String[] ciphers = bundle.getOptions().getCiphers();
            if (ciphers != null) {
                engine.setEnabledCipherSuites(ciphers);
            }
            return engine;
        }
    }

    /** Null for no TLS. */
    @Nullable
    Tls of(String prefix, ServerSsl ssl) {
        Tls tls = load(prefix, ssl.bundle(), ssl.requireClientCertificate() || ssl.allowPlaintextGrants());
        if (tls != null && ssl.requireClientCertificate()) {
            tls = tls.requireClientCertificate();
        }
        return tls != null && ssl.allowPlaintextGrants() ? tls.allowPlaintextGrants() : tls;
    }

    /** Null for no TLS. */
    @Nullable
    Tls of(String prefix, PoolSsl ssl) {
        Tls tls = load(prefix, ssl.bundle(), ssl.serverName() != null);
        return tls == null
                ? null
                : new Applier<>(prefix, tls)
                        .set("ssl.server-name", ssl.serverName(), Tls::serverName)
                        .builder();
    }

    private @Nullable Tls load(String prefix, @Nullable String name, boolean hasOtherSettings) {
        if (name == null && !hasOtherSettings) {
            return null;
        }
        SslBundles bundles = provider.getIfAvailable();
        List<String> names = bundles == null ? List.of() : bundles.getBundleNames();
        if (bundles == null || name == null || !names.contains(name.strip())) {
            throw Applier.invalid(
                    prefix + ".ssl.bundle",
                    name,
                    "name one of the bundles under spring.ssl.bundle, which are " + names);
        }
        AtomicReference<Loaded> latest = new AtomicReference<>(new Loaded(bundles.getBundle(name.strip())));
        bundles.addBundleUpdateHandler(name.strip(), bundle -> latest.set(new Loaded(bundle)));
        return Tls.of((host, port) -> Objects.requireNonNull(latest.get()).newEngine(host, port));
    }
}
