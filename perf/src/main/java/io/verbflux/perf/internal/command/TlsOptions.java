package io.verbflux.perf.internal.command;

import io.verbflux.core.Tls;
import io.verbflux.perf.internal.process.KeyStores;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that turn TLS on. */
public final class TlsOptions {
    @Option(
            names = "--key-store",
            paramLabel = "FILE",
            description = "Use TLS, with this end's key from a PKCS12 or JKS file.")
    @Nullable
    Path keyStore;

    @Option(
            names = "--trust-store",
            paramLabel = "FILE",
            description = "Use TLS, and trust this file's certificates (default: those of --key-store).")
    @Nullable
    Path trustStore;

    @Option(
            names = "--store-password",
            paramLabel = "TEXT",
            defaultValue = "${env:" + KeyStores.PASSWORD_VARIABLE + ":-}",
            description = "The password of both. Other users can see it here, and not in its default, the variable "
                    + KeyStores.PASSWORD_VARIABLE + ".")
    String password = "";

    @Option(
            names = "--server-name",
            paramLabel = "NAME",
            description = "The name that a client expects in the server's certificate (default: its host).")
    @Nullable
    String serverName;

    public boolean hasKey() {
        return keyStore != null;
    }

    /** Null without a store. */
    public @Nullable Tls toTls() throws IOException, GeneralSecurityException {
        if (keyStore == null && trustStore == null) {
            if (serverName != null) {
                throw new IllegalArgumentException("--server-name needs TLS: add --trust-store or --key-store");
            }
            return null;
        }
        Tls tls = new KeyStores(keyStore, trustStore, password).toTls();
        return serverName == null ? tls : tls.serverName(serverName);
    }

    /** For a {@code serve} in another process, which also needs the {@link #environment}. */
    public List<String> toServerOptions() {
        if (keyStore == null && trustStore != null) {
            throw new IllegalArgumentException("its own server needs a key: add --key-store, or give HOST:PORT");
        }
        return keyStore == null ? List.of() : List.of("--key-store=" + keyStore);
    }

    public Map<String, String> environment() {
        return Map.of(KeyStores.PASSWORD_VARIABLE, password);
    }
}
