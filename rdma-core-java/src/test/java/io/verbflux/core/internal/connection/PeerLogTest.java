package io.verbflux.core.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class PeerLogTest {
    @Test
    void limitsEachKindAndSaysHowManyLinesWereLeftOut() {
        AtomicLong clockNs = new AtomicLong();
        PeerLog log = new PeerLog(clockNs::get);
        List<String> lines = new ArrayList<>();
        Logger logger = Logger.getLogger("io.verbflux");
        logger.setFilter(entry -> !lines.add(entry.getMessage()));
        try {
            for (int i = 0; i < 25; i++) {
                log.log(PeerLog.Kind.REFUSAL, Level.WARNING, "refused", null);
            }
            log.log(PeerLog.Kind.BAD_INPUT, Level.WARNING, "garbage", null);
            clockNs.set(TimeUnit.SECONDS.toNanos(10));
            log.log(PeerLog.Kind.REFUSAL, Level.WARNING, "refused", null);
        } finally {
            logger.setFilter(null);
        }

        assertThat(lines.subList(0, 9)).containsOnly("refused");
        assertThat(lines.subList(9, lines.size()))
                .containsExactly(
                        "refused (any more like this in these 10 s go to DEBUG)",
                        "garbage",
                        "refused (15 more like this went to DEBUG)");
    }
}
