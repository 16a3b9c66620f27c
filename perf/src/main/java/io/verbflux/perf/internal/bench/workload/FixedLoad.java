package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.text.Text;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Round trips on a timetable that no reply changes. Each is timed from the moment when its message was due, so a stall
 * counts against every message that it delays. The caller's thread sends, and replies must come in order.
 */
public final class FixedLoad implements Workload {
    private static final Duration MAX_LAG = Duration.ofSeconds(10);

    /** A parked thread wakes late, so the last part of a wait is spent awake. */
    private static final long AWAKE_NS = 200_000;

    private final Runnable send;
    private final long perSecond;
    private final Duration maxLag;
    private volatile Timetable timetable;

    FixedLoad(Runnable send, Flux<?> replies, long perSecond, Duration maxLag) {
        this.send = send;
        this.perSecond = perSecond;
        this.maxLag = maxLag;
        timetable = new Timetable(0, perSecond);
        replies.concatWith(Mono.error(() -> new IllegalStateException("the server closed the connection")))
                .subscribe(reply -> timetable.onReply(), failure -> timetable.result.completeExceptionally(failure));
    }

    /** Takes over a connection to {@link Service#ECHO}. */
    public static FixedLoad on(RdmaConnection connection, int sizeBytes, long perSecond) {
        NumberedMessage message = new NumberedMessage(sizeBytes);
        return new FixedLoad(
                () -> ServiceClient.trySendUntilTaken(connection, message.next()),
                connection.receive(new MessageView()),
                perSecond,
                MAX_LAG);
    }

    @Override
    public Measurement run(Duration duration) {
        Timetable run = new Timetable(Math.max(1, Math.round(duration.toNanos() / 1e9 * perSecond)), perSecond);
        timetable = run;
        for (long i = 0; i < run.messages; i++) {
            if (waitUntil(run.dueNs(i)) > maxLag.toNanos()) {
                throw new IllegalStateException("at " + Text.count((double) perSecond) + " a second, the sender fell "
                        + maxLag.toMillis() + " ms behind after " + Text.count((double) i) + " messages: lower --rate");
            }
            send.run();
        }
        return ServiceClient.await(Mono.fromFuture(run.result), Duration.ZERO);
    }

    /** Returns how late it is. It yields, for a host where the loop needs this core. */
    private static long waitUntil(long dueNs) {
        long leftNs;
        while ((leftNs = dueNs - System.nanoTime()) > 0) {
            if (leftNs > AWAKE_NS) {
                LockSupport.parkNanos(leftNs - AWAKE_NS);
            } else {
                ServiceClient.yieldCore();
            }
        }
        return -leftNs;
    }

    private static final class Timetable {
        final CompletableFuture<Measurement> result = new CompletableFuture<>();
        final long messages;
        private final Histogram histogram = new Histogram(RoundTrips.MAX_NS, 3);
        private final double intervalNs;
        private final long startNs;

        Timetable(long messages, long perSecond) {
            this.messages = messages;
            intervalNs = 1e9 / (double) perSecond;
            startNs = System.nanoTime();
        }

        /** Each message is due at the end of its interval, so a run lasts as long as was asked. */
        long dueNs(long index) {
            return startNs + (long) ((double) (index + 1) * intervalNs);
        }

        void onReply() {
            long nowNs = System.nanoTime();
            histogram.recordValue(Math.min(nowNs - dueNs(histogram.getTotalCount()), RoundTrips.MAX_NS));
            if (histogram.getTotalCount() == messages) {
                result.complete(new Measurement(messages, nowNs - startNs, Measurement.Percentiles.of(histogram)));
            }
        }
    }
}
