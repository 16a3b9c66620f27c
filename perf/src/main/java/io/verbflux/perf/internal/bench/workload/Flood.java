package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Messages as fast as the receiver counts them, between two marks. */
public final class Flood implements Workload {
    /** Which thread emits and encodes. */
    public enum Emitter {
        /** The connection's own, in one {@code send}. */
        LOOP,
        /** Another, to which {@code subscribeOn} moves the publisher of one {@code send}. */
        SCHEDULER,
        /** The one that runs the benchmark, with {@code trySend}. */
        CALLER
    }

    private final RdmaConnection connection;
    private final NumberedMessage message;
    private final Emitter emitter;

    /** Takes over a connection to {@link Service#COUNT}. */
    public Flood(RdmaConnection connection, int sizeBytes) {
        this(connection, sizeBytes, Emitter.LOOP);
    }

    public Flood(RdmaConnection connection, int sizeBytes, Emitter emitter) {
        this.connection = connection;
        this.message = new NumberedMessage(sizeBytes);
        this.emitter = emitter;
    }

    @Override
    public Measurement run(Duration duration) {
        ServiceClient.ask(connection, Counts.CODEC);
        Workload.runFor(duration, this::sendWhile);
        return Measurement.of(ServiceClient.ask(connection, Counts.CODEC));
    }

    private Mono<Void> sendWhile(BooleanSupplier running) {
        Flux<NumberedMessage> messages = message.repeatWhile(running);
        return switch (emitter) {
            case LOOP -> connection.send(messages, NumberedMessage.ENCODER);
            case SCHEDULER -> connection.send(messages.subscribeOn(Schedulers.single()), NumberedMessage.ENCODER);
            case CALLER -> Mono.fromRunnable(() -> trySendWhile(running));
        };
    }

    private void trySendWhile(BooleanSupplier running) {
        do {
            ServiceClient.trySendUntilTaken(connection, message.next());
        } while (running.getAsBoolean());
    }
}
