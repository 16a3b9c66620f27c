package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Connections whose subscribers kept up for a while and then stopped, while their senders have more to send. */
public final class StalledPeers implements AutoCloseable {
    /** Enough for a connection to be given all the credit that a fast one gets. */
    private static final int TAKEN_BYTES = 1 << 20;

    /** Far more than a connection buffers. */
    private static final int OFFERED_BYTES = 256 << 20;

    /** A sender that has emitted nothing for so long has filled every buffer on its way. */
    private static final Duration STILL = Duration.ofMillis(3);

    private final List<RdmaConnection> connections = new ArrayList<>();
    private volatile @Nullable String failure;

    /** Returns once they have all stalled, one after another. */
    public StalledPeers(ServiceClient client, int count, int sizeBytes) throws InterruptedException {
        NumberedMessage message = new NumberedMessage(sizeBytes);
        for (int i = 0; i < count; i++) {
            stall(client, message.sibling());
        }
    }

    /** Fails if one has ended: a run beside it proves nothing. */
    public void requireStalled() {
        if (failure != null) {
            throw new IllegalStateException("a connection did not stay stalled: " + failure);
        }
    }

    /** Not gracefully, which would wait for the senders. */
    @Override
    public void close() {
        connections.forEach(RdmaConnection::dispose);
    }

    private void stall(ServiceClient client, NumberedMessage message) throws InterruptedException {
        long taken = Math.max(1, TAKEN_BYTES / message.sizeBytes());
        RdmaConnection connection = client.open(new Request(Service.STALL, taken), Function.identity());
        connections.add(connection);
        // With an operator of their own, the healthy stream's publisher would be compiled for two kinds of subscriber.
        connection
                .send(message.repeat(OFFERED_BYTES / message.sizeBytes()), NumberedMessage.ENCODER)
                .subscribe(null, e -> failure = e.toString(), () -> failure = "all its messages were taken");
        long startNs = System.nanoTime();
        long before;
        do {
            requireStalled();
            before = emittedOf(message);
            if (System.nanoTime() - startNs > ServiceClient.TIMEOUT.toNanos()) {
                throw new IllegalStateException("a subscriber got " + before + " of the " + taken + " it asked for");
            }
            Thread.sleep(STILL.toMillis());
        } while (before < taken || emittedOf(message) != before);
    }

    /** The loop counts them, so this may lag. */
    private static long emittedOf(NumberedMessage message) {
        return message.number() + 1;
    }
}
