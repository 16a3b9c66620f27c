package io.verbflux.samples.grpc;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class HealthServiceTest {
    @Test
    void bothTransportsAnswerAndAChangeIsStreamed() throws Exception {
        List<String> lines = new ArrayList<>();

        HealthService.run("localhost", lines::add);

        assertThat(lines)
                .containsExactly(
                        "over RDMA: SERVING", "over TCP: SERVING", "streamed: SERVING", "streamed: NOT_SERVING");
    }
}
