package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.Footprint;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Service;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Many peers that send flat out to one inbox. They keep sending through both marks, so no start or end is counted. */
public final class FanIn {
    /** The footprint is taken while the peers are still sending. */
    public record Result(Counts counts, Footprint footprint, long connectNs) {}

    private FanIn() {}

    public static Result measure(
            ServiceClient client, int peers, Transport transport, int sizeBytes, Duration warmUp, Duration duration) {
        RdmaConnection counter = client.open(Service.COUNT_INBOX);
        RdmaConnection footprint = client.open(Service.FOOTPRINT);

        long startNs = System.nanoTime();
        List<RdmaConnection> senders = client.connectPeers(peers, transport);
        long connectNs = System.nanoTime() - startNs;

        AtomicBoolean running = new AtomicBoolean(true);
        NumberedMessage message = new NumberedMessage(sizeBytes);
        Mono<Void> floods = Flux.fromIterable(senders)
                .flatMap(
                        sender -> sender.sendTo(
                                Service.INBOX, message.sibling().repeatWhile(running::get), NumberedMessage.ENCODER),
                        peers)
                .then()
                .cache();
        try {
            pause(floods, warmUp);
            mark(counter);
            pause(floods, duration);
            Result result = new Result(mark(counter), ServiceClient.ask(footprint, Footprint.CODEC), connectNs);
            running.set(false);
            ServiceClient.await(floods.thenReturn(true), Duration.ZERO);
            return result;
        } finally {
            running.set(false);
        }
    }

    /** Starts the floods if they are not running yet, and fails as soon as one of them does. */
    private static void pause(Mono<Void> floods, Duration duration) {
        floods.or(Mono.delay(duration).then()).block();
    }

    private static Counts mark(RdmaConnection counter) {
        return ServiceClient.answer(counter.sendTo(Service.INBOX, Mono.just(""), Codecs.utf8()), counter, Counts.CODEC);
    }
}
