package io.verbflux.samples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

@Tag("contract")
@Timeout(180)
class TelemetryCollectorTest {
    private static final String HOST = System.getProperty("verbflux.test.host", "localhost");
    private static final int AGENTS = 3;
    private static final int READINGS_EACH = 2000;
    private static final int LOGS_EACH = 500;

    @Test
    void readingsFlowWhileTheLogSinkIsBlockedAndNoLogIsLost() throws Exception {
        TelemetryCollector collector = new TelemetryCollector(HOST);
        CompletableFuture<Void> sinkEntered = new CompletableFuture<>();
        CompletableFuture<Void> sinkReleased = new CompletableFuture<>();
        try {
            CompletableFuture<List<String>> stored = collector
                    .storeLogs(line -> {
                        sinkEntered.complete(null);
                        sinkReleased.join();
                    })
                    .take(AGENTS * LOGS_EACH)
                    .collectList()
                    .toFuture();
            Flux<Long> readingsOnceBlocked = Mono.fromFuture(sinkEntered, true)
                    .thenMany(Flux.range(1, READINGS_EACH).map(Integer::longValue));
            CompletableFuture<Void> agents = Flux.range(0, AGENTS)
                    .flatMap(agent -> TelemetryCollector.report(
                            HOST, collector.port(), readingsOnceBlocked, Flux.fromIterable(logsOf(agent))))
                    .then()
                    .toFuture();

            LongSummaryStatistics readings =
                    collector.summarizeReadings(AGENTS * READINGS_EACH).block();
            assertThat(readings.getSum()).isEqualTo((long) AGENTS * READINGS_EACH * (READINGS_EACH + 1) / 2);
            assertThat(stored).isNotDone();

            sinkReleased.complete(null);
            agents.get();
            for (int agent = 0; agent < AGENTS; agent++) {
                String prefix = agent + ":";
                assertThat(stored.get())
                        .filteredOn(line -> line.startsWith(prefix))
                        .isEqualTo(logsOf(agent));
            }
        } finally {
            sinkReleased.complete(null);
            collector.stop();
        }
    }

    private static List<String> logsOf(int agent) {
        return IntStream.range(0, LOGS_EACH)
                .mapToObj(line -> agent + ":" + line)
                .toList();
    }
}
