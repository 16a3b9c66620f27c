package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.Transport;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Service;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Many peers that send flat out to one inbox. They keep sending between runs, so no start or end is counted. */
public final class FanIn implements Workload, AutoCloseable {
    private final RdmaConnection counter;
    private final int peers;
    private final long connectNs;
    private final AtomicBoolean running = new AtomicBoolean(true);
    private final Mono<Void> floods;

    public FanIn(ServiceClient client, int peers, Transport transport, int sizeBytes) {
        this.peers = peers;
        counter = client.open(Service.COUNT_INBOX);
        long startNs = System.nanoTime();
        List<RdmaConnection> senders = client.connectPeers(peers, transport);
        connectNs = System.nanoTime() - startNs;
        NumberedMessage message = new NumberedMessage(sizeBytes);
        floods = Flux.fromIterable(senders)
                .flatMap(
                        sender -> sender.sendTo(
                                Service.INBOX, message.sibling().repeatWhile(running::get), NumberedMessage.ENCODER),
                        peers)
                .then()
                .cache();
    }

    /** How long it took to connect all. */
    public long connectNs() {
        return connectNs;
    }

    @Override
    public Measurement run(Duration duration) {
        mark();
        // This starts the floods if they are not running yet, and fails as soon as one of them does.
        floods.or(Mono.delay(duration).then()).block();
        return Measurement.of(mark(), peers);
    }

    private Counts mark() {
        return ServiceClient.answer(counter.sendTo(Service.INBOX, Mono.just(""), Codecs.utf8()), counter, Counts.CODEC);
    }

    /** Waits until every peer has stopped. A failure is for a run to report. */
    @Override
    public void close() {
        running.set(false);
        ServiceClient.await(floods.onErrorComplete().thenReturn(true), Duration.ZERO);
    }
}
