package io.verbflux.contract.tls;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TlsFuzzerTest {
    @Test
    void randomChoicesReachBothFramesAndRefusals() {
        List<TlsFuzzer> runs = IntStream.range(0, 40)
                .mapToObj(seed -> {
                    SplittableRandom random = new SplittableRandom(seed);
                    TlsFuzzer fuzzer = new TlsFuzzer(most -> random.nextInt(most + 1));
                    fuzzer.run();
                    return fuzzer;
                })
                .toList();

        assertThat(runs)
                .anyMatch(run -> run.frames > 50 && !run.wasRefused)
                .anyMatch(run -> run.frames > 0 && run.wasRefused)
                .anyMatch(run -> run.frames == 0 && run.wasRefused);
    }
}
