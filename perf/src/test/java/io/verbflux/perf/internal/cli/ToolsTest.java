package io.verbflux.perf.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.ExpectedLog;
import io.verbflux.perf.internal.operator.serve.ServiceServer;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** These hold on any host, with or without a card, and whatever its state. */
@Timeout(120)
class ToolsTest {
    @RegisterExtension
    final ExpectedLog log = new ExpectedLog("through the embedded device");

    @Test
    void devicesEndsWithTheEmbeddedOne() {
        JsonArray devices =
                JsonParser.parseString(Run.of("devices --json").output()).getAsJsonArray();

        JsonObject last = devices.get(devices.size() - 1).getAsJsonObject();
        assertThat(last.get("name").getAsString()).isEqualTo("embedded");
        assertThat(last.get("provider").getAsString()).isEqualTo("embedded");
        assertThat(last.getAsJsonArray("addresses").toString()).contains("\"127.0.0.1\"");
        assertThat(last.getAsJsonArray("features").toString()).contains("\"xrc\"");
        assertThat(Run.of("DEVICES").output()).startsWith("NAME").containsPattern("\nembedded +embedded +128 ");
    }

    @Test
    void doctorTriesTheEmbeddedDeviceAndAServer() {
        try (RdmaRuntime runtime =
                RdmaRuntime.builder().provider(Provider.EMBEDDED).build()) {
            int port = ServiceServer.bind(runtime, new Address("localhost", 0), 1 << 20)
                    .port();

            Run run = Run.of("doctor localhost:" + port);

            assertThat(run.out())
                    .containsPattern("ok +exchange +embedded: messages and READs.*wire: shared-memory")
                    .containsPattern("(ok|warning) +server +localhost:" + port);
            assertThat(run.exitCode()).isEqualTo(run.out().contains("\nfailure ") ? 1 : 0);
        }
    }

    @Test
    void doctorFailsWhereNothingListensAndSaysWhatToStart() throws IOException {
        try (Socket notListening = new Socket()) {
            notListening.bind(new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0));
            String address = "127.0.0.1:" + notListening.getLocalPort();

            Run run = Run.of("doctor --json " + address);

            JsonObject report = JsonParser.parseString(run.out()).getAsJsonObject();
            JsonArray findings = report.getAsJsonArray("findings");
            JsonObject last = findings.get(findings.size() - 1).getAsJsonObject();
            assertThat(run.exitCode()).isEqualTo(1);
            assertThat(report.get("ok").getAsBoolean()).isFalse();
            assertThat(last.get("level").getAsString()).isEqualTo("failure");
            assertThat(last.get("fix").getAsString()).endsWith("verbflux serve " + address);
        }
    }
}
