package io.verbflux.perf.internal.bench;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Tally;
import java.time.Duration;
import reactor.core.publisher.Mono;

/** One {@code send} that runs as fast as the receiver counts, between two marks. */
public final class Flood implements Workload {
    private final RdmaConnection connection;
    private final NumberedMessage message;

    /** Takes over a connection to {@link Service#COUNT}. */
    public Flood(RdmaConnection connection, int sizeBytes) {
        this.connection = connection;
        this.message = new NumberedMessage(sizeBytes);
    }

    @Override
    public Measurement run(Duration duration) {
        Stopwatch stopwatch = new Stopwatch();
        Mono<Void> flood = connection.send(message.repeatWhile(stopwatch::isRunning), NumberedMessage.ENCODER);
        BenchClient.ask(connection, Tally.CODEC);
        stopwatch.runFor(duration, flood);
        return Measurement.of(BenchClient.ask(connection, Tally.CODEC));
    }
}
