package io.verbflux.perf.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.process.KeyStores;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class TlsToolsTest {
    @TempDir
    static Path folder;

    private static String store;

    @BeforeAll
    static void makeKey() throws Exception {
        store = folder.resolve("key.p12").toString();
        String command =
                System.getProperty("java.home") + "/bin/keytool -J-XX:TieredStopAtLevel=1 -genkeypair -keyalg EC"
                        + " -storepass secret -dname CN=localhost -keystore " + store;
        assertThat(new ProcessBuilder(command.split(" ")).start().waitFor()).isZero();
    }

    @Test
    void aBenchmarkSecuresItselfAndTheServerThatItStarts() {
        String line =
                "bench read --provider embedded --seconds 20ms --warmup 0 --json --store-password secret --key-store ";

        assertThat(Run.of(line + store).json().get("mode").getAsString()).isEqualTo("read");
    }

    @Test
    void theDoctorNeedsWhatTheServerRequires() throws Exception {
        try (LocalServer server = LocalServer.start(
                "localhost",
                List.of("--provider=embedded", "--key-store=" + store, "--require-client-certificate"),
                Map.of(KeyStores.PASSWORD_VARIABLE, "secret"))) {
            String doctor = "doctor " + server.address() + " --store-password secret";

            assertThat(Run.of(doctor).out()).contains("requires TLS", "--key-store");
            assertThat(Run.of(doctor + " --trust-store " + store).out()).contains("requires a client certificate");
            assertThat(Run.of(doctor + " --server-name other --key-store " + store)
                            .out())
                    .contains("another name");
            assertThat(Run.of(doctor + " --key-store " + store).out()).contains(server.address() + " through");
        }
    }

    @Test
    void aStoreThatCannotBeReadIsNamed() {
        Run.of("serve --store-password wrong --key-store " + store).assertFailed(1, "password");
        Run.of("serve --key-store " + store + ".absent").assertFailed(1, "cannot read " + store + ".absent");
        Run.of("serve --store-password secret --trust-store " + store).assertFailed(2, "needs a key");
    }
}
