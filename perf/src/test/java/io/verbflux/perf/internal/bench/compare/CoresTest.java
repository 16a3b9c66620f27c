package io.verbflux.perf.internal.bench.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CoresTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ONE      | 2-5    | taskset -c 2   | taskset -c 2
            ONE_EACH | 3,8-11 | taskset -c 3   | taskset -c 8
            TWO      | 0,4-7  | taskset -c 0,4 | taskset -c 0,4
            TWO      | 0-1    | ''             | ''
            ONE      | 6      | ''             | ''
            """)
    void processesArePinnedWithinTheAllowedCores(Cores cores, String allowed, String responder, String driver)
            throws IOException {
        assertThat(String.join(" ", cores.launcher(Cores.RESPONDER, allowed))).isEqualTo(responder);
        assertThat(String.join(" ", cores.launcher(Cores.DRIVER, allowed))).isEqualTo(driver);
    }

    @Test
    void oneCoreIsTooFewForACoreEach() {
        assertThatIOException()
                .isThrownBy(() -> Cores.ONE_EACH.launcher(Cores.DRIVER, "6"))
                .withMessageContainingAll("2 cores", "only core 6", "--only");
    }
}
