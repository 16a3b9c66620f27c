package io.verbflux.perf.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Codecs;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource;
import io.verbflux.core.internal.counters.CountersFolder;
import io.verbflux.core.internal.counters.ProcessIdentity;
import io.verbflux.perf.internal.ExpectedLog;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

@Timeout(120)
class StatTest {
    private static final long PID = ProcessHandle.current().pid();
    private static final String STAT = "stat --interval 250ms ";

    @RegisterExtension
    final ExpectedLog log = new ExpectedLog("has been blocked for");

    @TempDir
    Path parent;

    private RdmaRuntime runtime;

    @BeforeEach
    void start() {
        System.setProperty(CountersFolder.PARENT_PROPERTY, parent.toString());
        runtime = RdmaRuntime.builder().provider(Provider.EMBEDDED).loops(1).build();
    }

    @AfterEach
    void stop() {
        System.clearProperty(CountersFolder.PARENT_PROPERTY);
        runtime.close();
    }

    @Test
    void showsWhichSideHoldsAConnectionBack() {
        RdmaConnection sender = connectToAServerThatNeverReads();
        sender.send(Flux.range(0, 100_000).map(i -> new byte[3000]), Codecs.bytes())
                .onErrorComplete()
                .subscribe();

        until(
                STAT + PID,
                run -> run.output().contains("the peer's subscriber")
                        && run.out().contains("this side's subscriber"));
        Run narrowed =
                until(STAT + "--json --id " + sender.id(), run -> run.output().contains("[\"peer_subscriber\"]"));

        assertThat(items(narrowed, "connections")).singleElement().satisfies(connection -> {
            assertThat(connection.get("id").getAsLong()).isEqualTo(sender.id());
            assertThat(connection.get("bytes_sent").getAsLong())
                    .isPositive()
                    .isEqualTo(3000 * connection.get("messages_sent").getAsLong());
        });
        assertThat(items(narrowed, "resources"))
                .extracting(resource -> resource.get("kind").getAsString())
                .containsExactly("queue_pair");
    }

    @Test
    void showsABlockedLoopWhileItIsBlockedAndAfterwards() {
        CompletableFuture<Void> release = new CompletableFuture<>();
        try {
            RdmaServer.create().runOn(runtime).inbox("in").bind().subscribe(server -> release.join());

            until(STAT + PID, run -> run.output().contains("BLOCKED LOOPS: 1, for "));
            assertThat(Run.of(STAT + "--json " + PID).output()).contains("\"blocked_loops\":1");
        } finally {
            release.complete(null);
        }

        until(STAT + PID, run -> run.output().contains("loops were blocked earlier"));
    }

    @Test
    void escapesLabelsInBothForms() {
        connectToAServerThatNeverReads();
        String label = "a\033[2J\nb" + (char) 0x202e + (char) 0x9b;
        Resource first = runtime.resources().get(0);
        first.label(label);

        until(STAT + PID, run -> run.output().contains("a\\u001b[2J\\u000ab\\u202e\\u009b"));
        Run json = Run.of(STAT + "--json --id " + first.id());

        assertThat(json.output()).matches("[ -~]+\n");
        assertThat(items(json, "resources").get(0).get("label").getAsString()).isEqualTo(label);
    }

    @Test
    void aWatchRepeatsUntilTheRuntimeCloses() {
        StringWriter out = new StringWriter() {
            @Override
            public void flush() {
                if (toString().lines().count() == 2) {
                    runtime.close();
                }
            }
        };

        int exitCode = RootCommand.commandLine()
                .setOut(new PrintWriter(out))
                .execute((STAT + "--watch --json " + PID).split(" "));

        assertThat(exitCode).isZero();
        assertThat(out.toString().lines()).hasSize(2).allMatch(line -> line.contains("\"pid\":" + PID));
    }

    @Test
    void saysWhyThereIsNothingToShow() {
        Run.of(STAT + "--id 999999").assertFailed(1, "no connection or resource has the id 999999");
        runtime.close();

        Run.of(STAT + PID).assertFailed(1, "has no verbflux runtime");
        Run.of(STAT + "99999999").assertFailed(1, "no process 99999999 is running");
        assertThat(Run.of(STAT.strip()).output()).contains("no process of this user");
    }

    @Test
    void saysHowToSeeAnotherUsersProcess() throws IOException, InterruptedException {
        assumeTrue(ProcessIdentity.self().uid() == 0, "only root can start a process as another user");
        Process other = new ProcessBuilder("setpriv", "--reuid=65534", "sh", "-c", "echo; exec cat").start();
        try {
            assumeTrue(other.getInputStream().read() == '\n', "this root may not change its user");

            Run.of(STAT + other.pid()).assertFailed(1, "sudo -u '#65534' verbflux stat " + other.pid());
        } finally {
            other.destroyForcibly().waitFor();
        }
    }

    @Test
    void aTruncatedFileIsAnErrorThatHidesNoOtherRuntime() throws IOException {
        Path file = CountersFolder.open(parent).sweep().get(0).file();
        Files.write(Path.of(file.toString().replaceFirst("\\d+\\.counters$", "999999.counters")), new byte[100]);

        Run.of(STAT + PID).assertFailed(1, "is truncated: it has 100 bytes");
        Run all = Run.of(STAT.strip());
        assertThat(all.exitCode()).isEqualTo(1);
        assertThat(all.err()).contains("is truncated");
        assertThat(all.out()).startsWith("process " + PID);
    }

    private RdmaConnection connectToAServerThatNeverReads() {
        BoundServer server =
                RdmaServer.create().runOn(runtime).handle(peer -> Mono.never()).bindNow();
        return RdmaClient.create().runOn(runtime).port(server.port()).connectNow();
    }

    /** The file lags behind the runtime. */
    private static Run until(String line, Predicate<Run> isCurrent) {
        return Stream.generate(() -> Run.of(line))
                .limit(200)
                .filter(isCurrent)
                .findFirst()
                .orElseThrow(() -> new AssertionError("it stays at " + Run.of(line)));
    }

    private static List<JsonObject> items(Run run, String key) {
        JsonObject only = run.json().getAsJsonArray("runtimes").get(0).getAsJsonObject();
        return only.getAsJsonArray(key).asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }
}
