package io.verbflux.perf.internal.operator.serve;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.Progress;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.reactivestreams.Subscription;
import reactor.core.Disposable;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** The demo's consumer: an ordinary subscriber that varies its demand. It tells the producer nothing else. */
final class PacedConsumer extends BaseSubscriber<MessageView> {
    private static final long TICK_MS = 10;
    private static final long MAX_DURATION_MS = Duration.ofHours(1).toMillis();

    /** Demand that was not met is kept for this many ticks, so that it cannot pile up and hide a slower pace. */
    private static final int CARRIED_TICKS = 5;

    /** One entry for each report. */
    private static final List<Pace> SCRIPT = Stream.of(
                    Collections.nCopies(4, new Pace("steady", 100_000)),
                    Collections.nCopies(2, new Pace("slower", 50_000)),
                    Collections.nCopies(3, new Pace("slow", 15_000)),
                    Collections.nCopies(4, new Pace("stalled", 0)),
                    Collections.nCopies(2, new Pace("resumed", 60_000)),
                    Collections.nCopies(2, new Pace("faster", 130_000)),
                    Collections.nCopies(3, new Pace("fast", Progress.MAX_PER_SECOND)))
            .flatMap(List::stream)
            .toList();

    private record Pace(String name, int perSecond) {}

    private final SequenceCounter counter = new SequenceCounter();
    private final AtomicLong messages = new AtomicLong();
    private final Sinks.One<Counts> end = Sinks.one();
    private final long startNs = System.nanoTime();

    /** Only the timer's thread uses this. */
    private long requested;

    private PacedConsumer() {}

    /** Follows the script for {@code durationMs}, then takes all that is left and reports once more. */
    static Flux<Progress> consume(RdmaConnection connection, long durationMs) {
        if (durationMs < 1 || durationMs > MAX_DURATION_MS) {
            throw new RefusedRequest("a demo lasts from 1 to " + MAX_DURATION_MS + " ms, not " + durationMs);
        }
        long ticksPerReport = Math.max(1, durationMs / TICK_MS / SCRIPT.size());
        return Flux.using(
                () -> connection.receive(new MessageView()).subscribeWith(new PacedConsumer()),
                consumer -> consumer.follow(ticksPerReport).concatWith(Mono.defer(consumer::drain)),
                Disposable::dispose);
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        // Demand comes with the ticks.
    }

    @Override
    protected void hookOnNext(MessageView message) {
        if (!message.isMark()) {
            message.countIn(counter);
            messages.incrementAndGet();
        }
    }

    @Override
    protected void hookOnComplete() {
        end.emitValue(counter.mark(), Sinks.EmitFailureHandler.FAIL_FAST);
    }

    @Override
    protected void hookOnError(Throwable failure) {
        end.emitError(failure, Sinks.EmitFailureHandler.FAIL_FAST);
    }

    private Flux<Progress> follow(long ticksPerReport) {
        return Flux.interval(Duration.ZERO, Duration.ofMillis(TICK_MS))
                .<Progress>handle((tick, reports) -> {
                    int step = (int) (tick / ticksPerReport);
                    if (step > 0 && tick % ticksPerReport == 0) {
                        long elapsedNs = System.nanoTime() - startNs;
                        reports.next(new Progress(
                                SCRIPT.get(step - 1).name(), messages.get(), 0, elapsedNs, step == SCRIPT.size()));
                    }
                    if (step < SCRIPT.size()) {
                        demand(SCRIPT.get(step).perSecond() * TICK_MS / 1000);
                    }
                })
                .takeUntil(Progress::finished)
                .onBackpressureBuffer();
    }

    private void demand(long perTick) {
        long more = Math.min(perTick, CARRIED_TICKS * perTick - (requested - messages.get()));
        if (more > 0) {
            requested += more;
            request(more);
        }
    }

    private Mono<Progress> drain() {
        requestUnbounded();
        return end.asMono().map(all -> new Progress("done", all.messages(), all.outOfOrder(), all.elapsedNs(), true));
    }
}
