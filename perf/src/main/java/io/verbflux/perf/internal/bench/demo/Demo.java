package io.verbflux.perf.internal.bench.demo;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.bench.workload.Flood;
import io.verbflux.perf.internal.bench.workload.PingPong;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Progress;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Streams to a consumer that changes its pace, then measures the link. */
public final class Demo {
    private static final int STREAM_MESSAGE_BYTES = 1024;
    private static final int MEASURED_MESSAGE_BYTES = 64;

    private final ServiceClient client;
    private final Display display;
    private final AtomicLong produced = new AtomicLong();
    private volatile boolean producing = true;

    /** The consumer's report, and the producer's count when that arrived. */
    record Sample(Progress consumer, long produced, long producerNs) {}

    public Demo(ServiceClient client, Display display) {
        this.client = client;
        this.display = display;
    }

    /** Spends two thirds of {@code duration} on the stream, and the rest on the two measurements. */
    public void run(Duration duration, long consumerPid) throws InterruptedException {
        stream(duration.multipliedBy(2).dividedBy(3), consumerPid);

        Duration warmUp = duration.dividedBy(12);
        Duration timed = duration.dividedBy(15);
        display.measuring(MEASURED_MESSAGE_BYTES);
        display.latency(
                PingPong.on(client.open(Service.ECHO), MEASURED_MESSAGE_BYTES).measure(warmUp, timed));
        display.rate(
                new Flood(client.open(Service.COUNT), MEASURED_MESSAGE_BYTES).measure(warmUp, timed),
                MEASURED_MESSAGE_BYTES);
    }

    private void stream(Duration duration, long consumerPid) {
        RdmaConnection connection =
                client.open(new Request(Service.PACED, Math.max(1, duration.toMillis())), Function.identity());
        Sample previous = sample(new Progress("", 0, 0, 0, false));
        display.introduce(connection, consumerPid, STREAM_MESSAGE_BYTES);

        // The producer has no clock and no throttle: it makes a message whenever one is requested.
        Flux<NumberedMessage> messages = new NumberedMessage(STREAM_MESSAGE_BYTES)
                .repeatWhile(() -> producing)
                .doOnNext(message -> produced.incrementAndGet());
        Mono<Void> producer = connection.send(messages, NumberedMessage.ENCODER).then(connection.completeSending());

        for (Sample sample : connection
                .receive(Progress.CODEC)
                .map(this::sample)
                .mergeWith(producer.cast(Sample.class))
                .toIterable()) {
            if (producing) {
                display.row(previous, sample);
            }
            producing = !sample.consumer().finished();
            previous = sample;
        }
        Progress total = previous.consumer();
        if (total.messages() != produced.get() || total.outOfOrder() != 0) {
            throw new IllegalStateException("sent " + produced + " messages, but " + total.messages() + " arrived, "
                    + total.outOfOrder() + " of them out of order");
        }
        display.allArrived(total.messages());
    }

    private Sample sample(Progress progress) {
        return new Sample(progress, produced.get(), System.nanoTime());
    }
}
