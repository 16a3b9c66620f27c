package io.verbflux.samples;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Tag("contract")
@Timeout(120)
class EchoTest {
    @Test
    void repliesComeBackInCapitalsAndInOrder() {
        assertThat(Echo.run(System.getProperty("verbflux.test.host", "localhost")))
                .containsExactly("HELLO", "RDMA");
    }
}
