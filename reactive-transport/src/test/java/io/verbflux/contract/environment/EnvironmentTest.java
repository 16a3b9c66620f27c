package io.verbflux.contract.environment;

import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.ChildJvm;
import io.verbflux.core.ConnectFailedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;

/** What a user sees in a JVM that is set up differently. */
class EnvironmentTest {
    @Test
    void aMissingAddOpensNamesTheFlag() {
        assertThat(run(List.of(), "localhost", "localhost"))
                .contains("failed: ", "--add-opens", "java.base/jdk.internal.misc")
                .doesNotContain("replies");
    }

    @Test
    void verbsWithoutADeviceSaysSoAndNeverFallsBack() {
        assumeFalse(Files.exists(Path.of("/dev/infiniband")), "this host has an RDMA device");

        assertThat(run(List.of(ChildJvm.ADD_OPENS, "-Dverbflux.provider=verbs"), "localhost", "localhost"))
                .contains("failed: io.verbflux.core.", "device")
                .containsIgnoringCase("embedded")
                .doesNotContain("replies");
    }

    @Test
    void anUnknownProviderListsTheKnownOnes() {
        assertThat(run(List.of(ChildJvm.ADD_OPENS, "-Dverbflux.provider=quantum"), "localhost", "localhost"))
                .contains("failed: ", "quantum", "auto", "verbs", "embedded");
    }

    @Test
    void withNoSettingsAProgramWorksOnLocalhostAndItsJvmExits() {
        assertThat(run(List.of(ChildJvm.ADD_OPENS), "localhost", "localhost")).contains("replies [A, B] on EMBEDDED");
    }

    @Test
    void autoLogsItsFallbackOnceWithTheReason() {
        String output = run(List.of(ChildJvm.ADD_OPENS, "-Dverbflux.provider=auto"), "localhost", "localhost");

        assertThat(output)
                .containsOnlyOnce("connecting through")
                .containsPattern("listening through the embedded device alone: \\w.{10,}")
                .containsPattern("connecting through the embedded device: \\w.{10,}");
    }

    @Test
    void anUnknownHostIsNamed(@TempDir Path folder) throws IOException {
        List<String> flags = withHosts(folder, "127.0.0.1 localhost");

        assertThat(run(flags, "localhost", "nowhere.invalid")).contains("reason UNKNOWN_HOST", "nowhere.invalid");
        assertThat(run(flags, "nowhere.invalid", "localhost")).contains("failed: io.verbflux.core.", "nowhere.invalid");
    }

    @Test
    void aClientTriesEachAddressOfAName(@TempDir Path folder) throws IOException {
        assertThat(run(withHosts(folder, "127.0.0.1 both.invalid\n::1 both.invalid"), "::1", "both.invalid"))
                .contains("replies [A, B]");
    }

    /** With a hosts file the JVM sends no DNS query. */
    private static List<String> withHosts(Path folder, String lines) throws IOException {
        return List.of(
                ChildJvm.ADD_OPENS, "-Djdk.net.hosts.file=" + Files.writeString(folder.resolve("hosts"), lines + "\n"));
    }

    private static String run(List<String> jvmFlags, String serverHost, String clientHost) {
        ChildJvm child = ChildJvm.start(List.of(), jvmFlags, Program.class, serverHost, clientHost);
        try {
            return child.awaitSuccess();
        } finally {
            child.dispose();
        }
    }

    /** Uses the shared runtime, and closes nothing. */
    static final class Program {
        public static void main(String[] arguments) {
            try {
                BoundServer server = RdmaServer.create()
                        .host(arguments[0])
                        .handle(peer ->
                                peer.send(peer.receive(utf8()).map(text -> text.toUpperCase(Locale.ROOT)), utf8()))
                        .bindNow();
                RdmaConnection connection = RdmaClient.create()
                        .host(arguments[1])
                        .port(server.port())
                        .connectNow();
                connection.send(Flux.just("a", "b"), utf8()).subscribe();
                List<String> replies =
                        connection.receive(utf8()).take(2).collectList().block();
                System.out.println(
                        "replies " + replies + " on " + connection.negotiated().provider());
            } catch (ConnectFailedException e) {
                System.out.println("failed: " + e + ", reason " + e.reason());
            } catch (RuntimeException e) {
                System.out.println("failed: " + e);
            }
        }
    }
}
