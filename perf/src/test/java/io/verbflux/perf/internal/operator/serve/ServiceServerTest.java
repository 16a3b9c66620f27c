package io.verbflux.perf.internal.operator.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.ExpectedLog;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import java.util.function.Function;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

@Timeout(120)
class ServiceServerTest {
    @RegisterExtension
    final ExpectedLog log = new ExpectedLog("expected a Request but got 5 other bytes");

    private final RdmaRuntime runtime = new RuntimeSettings(Provider.EMBEDDED, Idle.SLEEP, 1).build();
    private final BoundServer server = ServiceServer.bind(runtime, new Address("localhost", 0), 4096);
    private final ServiceClient client = new ServiceClient(runtime, new Address("localhost", server.port()));

    @AfterEach
    void stillServesAndCloses() {
        try {
            assertThat(ServiceClient.ask(client.open(Service.ECHO), Codecs.utf8()))
                    .isEmpty();
        } finally {
            CloseHelper.closeAll(client, runtime);
        }
    }

    @Test
    void anUnknownServiceIsRefusedWithTheKnownOnes() {
        assertRefused(new Request(null, 0), "ECHO");
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 0, Long.MAX_VALUE})
    void aDemoOfAnImpossibleLengthIsRefused(long durationMs) {
        assertRefused(new Request(Service.PACED, durationMs), "not " + durationMs);
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 0, 1025, Long.MAX_VALUE})
    void aRegionOutsideWhatIsLeftToGrantIsRefused(long sizeBytes) {
        client.open(new Request(Service.REGION, 3072), Function.identity());
        assertRefused(new Request(Service.REGION, sizeBytes), "3 KiB of its 4 KiB in use");
    }

    @Test
    void aSecondFanInIsRefusedWhileTheFirstRuns() {
        client.open(Service.COUNT_INBOX);
        assertRefused(new Request(Service.COUNT_INBOX, 0), "another fan-in");
    }

    @Test
    void aFirstMessageThatIsNoRequestEndsThatConnection() {
        RdmaConnection connection = client.connectPeers(1, Transport.RC).get(0);
        connection.send(Mono.just("hello"), Codecs.utf8()).onErrorComplete().block();
        assertThatThrownBy(() -> connection.receive(Codecs.utf8()).blockLast()).isInstanceOf(RdmaException.class);
    }

    private void assertRefused(Request request, String reason) {
        assertThatThrownBy(() -> client.open(request, Function.identity()))
                .hasMessageContainingAll("the server refused", reason);
    }
}
