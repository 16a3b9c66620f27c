package io.verbflux.perf.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import io.verbflux.perf.internal.bench.compare.Row;
import io.verbflux.perf.internal.text.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@code bench compare} with its real processes, far too briefly for any figure to mean something. */
@Timeout(600)
class CompareTest {
    private static final String BRIEFLY =
            "bench compare --json --provider embedded --rounds 1 --seconds 20ms --warmup 0";

    @TempDir
    Path folder;

    @AfterEach
    void nothingIsLeft() {
        System.clearProperty("verbflux.peers");
        assertThat(ProcessHandle.current().children()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "io.aeron.Aeron",
                "io.grpc.Server",
                "org.openucx.jucx.NativeLibs",
                "io.netty.buffer.ByteBuf",
                "reactor.netty.Connection",
                "io.rsocket.RSocket"
            })
    void noPeerIsOnTheToolsClassPath(String name) {
        assertThatExceptionOfType(ClassNotFoundException.class).isThrownBy(() -> Class.forName(name));
    }

    @Test
    void aPeerThatIsMissingIsReportedWithTheFixAndTheOthersGoOn() {
        System.setProperty("verbflux.peers", folder.toString());
        Path page = folder.resolve("page.html");
        Run run = Run.of(BRIEFLY + " --only read --report " + page);
        JsonObject result = run.json();

        assertThat(result.getAsJsonObject("skipped").get("jucx").getAsString())
                .contains("jucx.jar", "-Dverbflux.peers=FOLDER");
        assertThat(run.err()).contains("[1/1] read: skipping JUCX", "[1/1] read: round 1");
        List<JsonObject> lines = objects(result, "results");
        assertThat(lines).extracting(line -> text(line, "peer_name")).containsExactly("jucx", "memcpy");
        assertThat(text(lines.get(0), "verdict")).isEqualTo("skipped");
        assertMeasured(lines.get(1));
        assertThat(page).content().contains("<figure data-plot=", "memcpy", "Skipped JUCX");
    }

    @Test
    void quickRunsOnlyThePeersThatDecideATarget() {
        System.setProperty("verbflux.peers", folder.toString());
        JsonObject result = Run.of(BRIEFLY + " --quick --only rate").json();

        assertThat(result.getAsJsonObject("skipped").keySet()).containsOnly("aeron", "bare-c");
        assertThat(result.get("rounds").getAsInt()).isEqualTo(1);
    }

    @Test
    void theHelpNamesEveryRowAndPeer() {
        String help = Run.of("bench compare --help").out().replaceAll("\\s", "");

        assertThat(help)
                .contains(Stream.of(Row.values()).map(Text::name).collect(Collectors.joining(",")))
                .contains(Row.peers().stream().map(Text::name).collect(Collectors.joining(",")));
    }

    @Test
    @Tag("slow")
    @Timeout(1800)
    void everyRowRunsWithEveryPeer() {
        // JUCX is built for x86-64 only.
        boolean hasJucx = System.getProperty("os.arch").equals("amd64");
        String peers = hasJucx
                ? ""
                : " --peers aeron,netty,rsocket-tcp,sockets,c,bare-c,bare-c-tcp,cache-line,memcpy,verbflux,verbflux-calls,verbflux-contiguous,grpc";
        // PerftestAdapterTest covers the row that needs an RDMA device.
        List<String> rows = Stream.of(Row.values())
                .filter(row -> row.hasTarget() && row != Row.VERBS_256K && (hasJucx || row != Row.BATCH_512))
                .map(Text::name)
                .toList();
        Path page = folder.resolve("page.html");
        JsonObject result = Run.of(BRIEFLY + peers + " --only " + String.join(",", rows) + " --report " + page)
                .json();

        assertThat(result.getAsJsonObject("skipped").asMap()).isEmpty();
        List<JsonObject> lines = objects(result, "results");
        assertThat(lines).allSatisfy(CompareTest::assertMeasured);
        assertThat(lines).extracting(line -> text(line, "row")).hasSameElementsAs(rows);
        assertThat(lines)
                .filteredOn(line -> text(line, "medium").equals("embedded/tcp"))
                .extracting(line -> text(line, "row"))
                .containsOnly("tcp-latency", "tcp-rate", "tcp-256k", "tcp-16m", "tcp-read", "tcp-blocks");
        assertThat(lines).extracting(line -> text(line, "metric")).contains("p999_ns", "server_cpu_ns");
        assertThat(objects(result, "runs"))
                .filteredOn(run -> text(run, "row").startsWith("paced-100"))
                .hasSizeGreaterThanOrEqualTo(6)
                .allSatisfy(run -> assertThat(run.get("msgs_per_s").getAsLong()).isBetween(1L, 100L));
        assertThat(page).content().contains("Latency by percentile", "Rate by message size");
    }

    private static void assertMeasured(JsonObject line) {
        for (String figure : List.of("verbflux", "peer", "ratio", "cache_line_ns")) {
            assertThat(line.getAsJsonObject(figure).get("min").getAsDouble())
                    .as("%s of %s", figure, line)
                    .isPositive();
        }
    }

    private static List<JsonObject> objects(JsonObject result, String key) {
        return result.getAsJsonArray(key).asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }

    private static String text(JsonObject object, String key) {
        return object.get(key).getAsString();
    }
}
