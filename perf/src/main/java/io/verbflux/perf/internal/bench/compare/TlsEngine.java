package io.verbflux.perf.internal.bench.compare;

import io.verbflux.core.Tls;
import io.verbflux.perf.internal.process.KeyStores;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Which TLS both sides of a row use. */
enum TlsEngine {
    NONE,
    JDK,
    BORINGSSL;

    /** Where the comparison's processes find their key. It is of the kind that they inherit. */
    private static final String STORE_PROPERTY = "verbflux.compare.keyStore";

    private static final String PASSWORD = "benchmark";
    private static final String NAME = "localhost";

    /** BoringSSL's choice cannot be changed, so the JDK's engine is given the same. */
    static final String CIPHER = "TLS_AES_128_GCM_SHA256";

    /** Makes a key that lasts as long as this process, for those that it starts. */
    static synchronized void prepareKey() throws IOException, InterruptedException {
        if (System.getProperty(STORE_PROPERTY) == null) {
            Path folder = Files.createTempDirectory("verbflux-compare");
            folder.toFile().deleteOnExit();
            Path store = folder.resolve("key.p12");
            store.toFile().deleteOnExit();
            makeKey(store);
            System.setProperty(STORE_PROPERTY, store.toString());
        }
    }

    private static void makeKey(Path store) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString()));
        command.addAll(List.of(
                "-genkeypair",
                "-keyalg",
                "EC",
                "-dname",
                "CN=" + NAME,
                "-ext",
                "san=dns:" + NAME + ",ip:127.0.0.1,ip:::1"));
        command.addAll(List.of("-storepass", PASSWORD, "-keystore", store.toString()));
        Program.Result result = Program.run(command, Duration.ZERO);
        if (result.exitCode() != 0) {
            throw new IOException("keytool made no key: " + result.output());
        }
    }

    static KeyStores stores() {
        return new KeyStores(Path.of(System.getProperty(STORE_PROPERTY)), null, PASSWORD);
    }

    /** Null for none. */
    @Nullable
    Tls forVerbflux(boolean isClient) throws IOException, GeneralSecurityException {
        return this == NONE ? null : NettyTls.forVerbflux(this, isClient).serverName(NAME);
    }
}
