package io.verbflux.perf.internal.parts;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.internal.jni.TurnDescriptor;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs each benchmark's body without JMH, past its first credits and buffers. Each checks its own work. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PartsTest {
    private static final int CALLS = 200;

    @Test
    void thePollingCoreTakesTheTurns() {
        TurnBenchmark turn = new TurnBenchmark();
        turn.open();
        assertThat(turn.crossing()).isZero();
        assertThat(turn.emptyPoll()).isEqualTo(TurnDescriptor.RESULT_DRAINED);
        turn.close();
    }

    @Test
    void theRingGivesBackTheLastRecordAcrossItsEnd() {
        RingBenchmark ring = new RingBenchmark();
        for (long i = 0; i < CALLS; i++) {
            assertThat(ring.single()).isEqualTo(65 * i + 1);
            assertThat(ring.batch()).isEqualTo(65 * i + 65);
        }
    }

    @Test
    void noFrameGoesWithoutACredit() {
        Stream.<Consumer<CreditsBenchmark>>of(CreditsBenchmark::stream, CreditsBenchmark::pingPong)
                .forEach(body -> repeat(new CreditsBenchmark(), body, 10 * CALLS));
    }

    @Test
    void framingDeliversEveryMessageInOrder() {
        Stream.<Consumer<FramingBenchmark>>of(
                        FramingBenchmark::single, FramingBenchmark::stream, FramingBenchmark::fragmented)
                .forEach(body -> {
                    FramingBenchmark framing = new FramingBenchmark();
                    framing.subscribe();
                    repeat(framing, body, CALLS).check();
                });
    }

    @Test
    void theReactorLayerDeliversEveryMessageInOrder() {
        ReactorBenchmark reactor = new ReactorBenchmark();
        reactor.subscribe();
        repeat(reactor, ReactorBenchmark::single, CALLS).check();
        repeat(reactor, ReactorBenchmark::stream, 2).check();
    }

    private static <T> T repeat(T benchmark, Consumer<T> body, int calls) {
        for (int i = 0; i < calls; i++) {
            body.accept(benchmark);
        }
        return benchmark;
    }
}
