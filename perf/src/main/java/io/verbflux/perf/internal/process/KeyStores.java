package io.verbflux.perf.internal.process;

import io.verbflux.core.Tls;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Objects;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** The files that give a tool its TLS. Without a key store it has no key, and without a trust store it trusts the key store. */
public record KeyStores(@Nullable Path keyStore, @Nullable Path trustStore, String password) {
    public static final String PASSWORD_VARIABLE = "VERBFLUX_STORE_PASSWORD";

    /** The tools' grants hold only a pattern to compare with. */
    public Tls toTls() throws IOException, GeneralSecurityException {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keyStore == null ? null : keys().getKeyManagers(), trust().getTrustManagers(), null);
        return Tls.of(context).allowPlaintextGrants();
    }

    public KeyManagerFactory keys() throws IOException, GeneralSecurityException {
        KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keys.init(load(Objects.requireNonNull(keyStore)), password.toCharArray());
        return keys;
    }

    public TrustManagerFactory trust() throws IOException, GeneralSecurityException {
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(load(Objects.requireNonNullElse(trustStore, keyStore)));
        return trust;
    }

    private KeyStore load(Path file) throws IOException {
        try {
            return KeyStore.getInstance(file.toFile(), password.toCharArray());
        } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
            throw new IOException("cannot read " + file + ": " + e.getMessage()
                    + ". It must be a PKCS12 or JKS store, with its password in " + PASSWORD_VARIABLE
                    + ". Convert PEM files with openssl pkcs12 -export");
        }
    }

    @Override
    public String toString() {
        return "the stores " + keyStore + " and " + trustStore;
    }
}
