package io.verbflux.metrics;

import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.verbflux.contract.Await;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Variant;
import org.junit.jupiter.api.Test;

class RdmaMetricsTest {
    private final MeterRegistry registry = new SimpleMeterRegistry();

    @Test
    void sumsOverConnectionsInAFixedSetOfMeters() {
        try (Testbed bed = new Testbed(Variant.RC)) {
            new RdmaMetrics(bed.clientRuntime(), Tags.of("side", "client")).bindTo(registry);
            new RdmaMetrics(bed.serverRuntime(), Tags.of("side", "server")).bindTo(registry);
            int meters = registry.getMeters().size();

            Testbed.Pair first = bed.pair();
            Await.completion(first.client().send(Messages.numbers(1), int64()));
            Await.completion(bed.pair().client().send(Messages.numbers(2), int64()));

            Await.untilAsserted(() -> {
                assertThat(value("connections", "client")).isEqualTo(2);
                assertThat(value("resources", "client", "kind", "queue_pair")).isEqualTo(2);
                assertThat(value("messages", "client", "direction", "sent")).isEqualTo(3);
                assertThat(value("payload", "server", "direction", "received")).isEqualTo(24);
                assertThat(value("stalled", "server", "reason", "local_subscriber"))
                        .isPositive();
                assertThat(value("buffered", "server")).isPositive();
            });
            first.client().dispose();
            Await.until("one connection is left", () -> value("connections", "client") == 1);
            assertThat(value("messages", "client", "direction", "sent")).isEqualTo(3);
            assertThat(registry.getMeters()).hasSize(meters);
        }
    }

    private double value(String name, String side, String... tags) {
        return registry.get("verbflux." + name)
                .tag("side", side)
                .tags(tags)
                .meter()
                .measure()
                .iterator()
                .next()
                .getValue();
    }
}
