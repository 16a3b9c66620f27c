package io.verbflux.samples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(120)
class RpingTest {
    private static final String HOSTS = "io.verbflux.samples.StockProgram#hosts";
    private static final int PINGS = 10;

    @Test
    @Tag("contract")
    void theSamplePingsItself() {
        String host = StockProgram.HOST;
        AtomicLong intact = new AtomicLong();

        long served = Rping.server(host, 0, port -> intact.set(Rping.client(host, port, PINGS)));

        assertThat(intact).hasValue(PINGS);
        assertThat(served).isEqualTo(PINGS);
    }

    @ParameterizedTest
    @MethodSource(HOSTS)
    @Tag("kernel")
    void theStockClientValidatesTheSamplesAnswers(String host) {
        long served = Rping.server(host, 0, port -> {
            try (StockProgram rping =
                    new StockProgram("rping", "-c", "-V", "-v", "-C", PINGS, "-S", 5000, "-a", host, "-p", port)) {
                // It also exits with 0 if the server leaves early, but prints only the pings that it has validated.
                assertThat(rping.outputOnSuccess().lines().filter(line -> line.contains("ping data: rdma-ping-")))
                        .hasSize(PINGS);
            }
        });

        assertThat(served).isEqualTo(PINGS);
    }

    @ParameterizedTest
    @MethodSource(HOSTS)
    @Tag("kernel")
    void theSampleValidatesTheStockServersAnswers(String host) {
        int port = StockProgram.freePort(host);
        try (StockProgram rping = new StockProgram("rping", "-s", "-V", "-v", "-a", host, "-p", port)) {
            assertThat(rping.onceListening(() -> Rping.client(host, port, PINGS)))
                    .isEqualTo(PINGS);

            assertThat(rping.outputOnSuccess()).contains("server ping data: rdma-ping-" + (PINGS - 1) + ": ");
        }
    }
}
