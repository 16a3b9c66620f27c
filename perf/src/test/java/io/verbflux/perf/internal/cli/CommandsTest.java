package io.verbflux.perf.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.verbflux.perf.internal.client.LocalServer;
import io.verbflux.perf.internal.text.Address;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs each command briefly, against a real second process. Most share one, because a JVM is slow to start. */
@Timeout(180)
class CommandsTest {
    private static final String BRIEFLY = " --provider Embedded --seconds 100ms --warmup 20ms";

    private static LocalServer shared;

    @BeforeAll
    static void startSharedServer() throws Exception {
        shared = LocalServer.start("localhost", List.of("--provider=embedded"));
    }

    @AfterAll
    static void stopSharedServer() {
        shared.close();
        assertThat(ProcessHandle.current().children()).isEmpty();
    }

    @AfterEach
    void noOtherChildProcessIsLeft() {
        assertThat(ProcessHandle.current().children().map(ProcessHandle::pid)).containsExactly(shared.pid());
    }

    @ParameterizedTest
    @CsvSource({"1,1", "64,64", "1M,1048576"})
    void latencyReportsOrderedPercentiles(String size, long bytes) {
        JsonObject result =
                onSharedServer("bench latency --json --size " + size).json();
        assertMeasured(result, "latency", bytes);
        assertThat(List.of(1.0, number(result, "p50_ns"), number(result, "p99_ns"), number(result, "p999_ns")))
                .isSorted();
    }

    @Test
    void rateReportsWhatTheReceiverCounted() {
        assertMeasured(
                onSharedServer("bench rate --json --size 64 --idle-peers 3").json(), "rate", 64);
    }

    @ParameterizedTest
    @ValueSource(strings = {"rc", "xrc"})
    void fanInReportsFairnessAndTheServersMemory(String transport) {
        JsonObject result = onSharedServer("bench fan-in --json --peers 4 --transport " + transport)
                .json();
        assertMeasured(result, "fan-in", 64);
        assertThat(number(result, "peers")).isEqualTo(4);
        assertThat(number(result, "fairness")).isBetween(0.2499, 1.0001);
        assertThat(number(result, "connect_ns")).isPositive();
        assertThat(number(result, "receive_buffer_bytes")).isPositive();
        assertThat(number(result, "server_resident_bytes")).isPositive();
    }

    @ParameterizedTest
    @CsvSource({"read,--depth 2,1048576", "write,--size 65537,65537"})
    void transfersArriveIntactAndReportTheirRate(String mode, String options, long bytes) {
        assertMeasured(onSharedServer("bench " + mode + " --json " + options).json(), mode, bytes);
    }

    /** These options decide how the server is started. */
    @ParameterizedTest
    @CsvSource({"rate,--size 100k --idle SLEEP,102400", "read,--size 100 --blocks 50,100"})
    void withoutAnAddressABenchmarkStartsItsOwnServer(String mode, String options, long bytes) {
        assertMeasured(Run.of("bench " + mode + " --json " + options + BRIEFLY).json(), mode, bytes);
    }

    @Test
    void idleReportsBothProcessesAsText() {
        assertThat(onSharedServer("bench idle --peers 3").output())
                .containsPattern("peers +3")
                .containsPattern("client +\\d+\\.\\d+% of a core")
                .containsPattern("server +\\d+\\.\\d+% of a core");
    }

    @Test
    void neitherWayOfSendingAllocatesAnObjectForEachMessage() {
        JsonObject result = Run.of("bench allocation --json --provider embedded --seconds 1 --warmup 500ms")
                .json();
        int smallestObjectBytes = 16;
        assertThat(number(result, "send_bytes_per_msg")).isLessThan(smallestObjectBytes);
        assertThat(number(result, "try_send_bytes_per_msg")).isLessThan(smallestObjectBytes);
    }

    @Test
    void latencyAtAFixedRateSendsJustWhatWasOffered() {
        JsonObject result = onSharedServer("bench latency --json --rate 2000").json();
        assertMeasured(result, "latency", 64);
        assertThat(number(result, "offered_per_s")).isEqualTo(2000);
        assertThat(number(result, "msgs_per_s")).isLessThanOrEqualTo(2000);
        assertThat(number(result, "p50_ns")).isPositive();
    }

    @Test
    void partsReportsTimeAndAllocationForEachBenchmark() {
        JsonArray results = Run.of("bench parts --json --only reactor --seconds 50ms --warmup 0")
                .json()
                .getAsJsonArray("results");
        assertThat(results)
                .extracting(result -> result.getAsJsonObject().get("benchmark").getAsString())
                .containsExactly("single", "stream");
        JsonObject aSendForEachMessage = results.get(0).getAsJsonObject();
        assertThat(number(aSendForEachMessage, "ns_per_op")).isPositive();
        assertThat(number(aSendForEachMessage, "allocated_bytes_per_op")).isPositive();
    }

    @Test
    void theDemoIsPlainTextWhenPipedAndLosesNothing() {
        assertThat(Run.of("demo --provider embedded --seconds 1").output())
                .contains(
                        "embedded",
                        "shared-memory",
                        "initiator 16",
                        "window",
                        "stalled",
                        "arrived, in order",
                        "latency",
                        "rate")
                .matches("[\\x20-\\x7e\\n]*");
    }

    @Test
    void oneServerServesClientAfterClientAndThenRefusesItsPort() throws Exception {
        Address address;
        try (LocalServer server = LocalServer.start("localhost", List.of("--provider=embedded"))) {
            address = server.address();
            for (String mode : List.of("fan-in --peers 2", "rate", "fan-in --peers 2")) {
                assertThat(Run.of("bench " + mode + " " + address + BRIEFLY).output())
                        .contains("a second");
            }
            Run.of("serve --provider embedded " + address).assertFailed(1, Integer.toString(address.port()));
        }
        Run.of("bench rate " + address + BRIEFLY).assertFailed(1, Integer.toString(address.port()));
    }

    private static Run onSharedServer(String line) {
        return Run.of(line + " " + shared.address() + BRIEFLY);
    }

    private static void assertMeasured(JsonObject result, String mode, long sizeBytes) {
        assertThat(result.get("mode").getAsString()).isEqualTo(mode);
        assertThat(result.get("provider").getAsString()).isEqualTo("embedded");
        assertThat(result.get("size").getAsLong()).isEqualTo(sizeBytes);
        double rate = number(result, "msgs_per_s");
        assertThat(rate).isPositive();
        assertThat(number(result, "bytes_per_s")).isBetween((rate - 1) * sizeBytes, (rate + 1) * sizeBytes);
    }

    private static double number(JsonObject object, String key) {
        return object.get(key).getAsDouble();
    }
}
