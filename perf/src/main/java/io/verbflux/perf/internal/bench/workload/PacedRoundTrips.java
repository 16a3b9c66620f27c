package io.verbflux.perf.internal.bench.workload;

import io.verbflux.RdmaConnection;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.text.Text;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * Round trips from a thread that sleeps until each message is due, and does not wait for replies. Unlike in {@link
 * FixedLoad}, the clock starts at the send, because a sleeping thread wakes later than a round trip takes. The caller's
 * thread sends, and one other thread reports the replies, in order.
 */
public final class PacedRoundTrips implements Workload {
    private static final int MAX_UNANSWERED = 4096;

    private final Runnable send;
    private final long intervalNs;
    private final int maxUnanswered;
    private final Semaphore room;
    private final AtomicLongArray sentAtNs = new AtomicLongArray(MAX_UNANSWERED);
    private final Histogram histogram = new Histogram(RoundTrips.MAX_NS, 3);
    private volatile @Nullable Throwable failure;

    /** With a {@code perSecond} of 0, each message is sent as soon as the one before it has its reply. */
    public PacedRoundTrips(int perSecond, Runnable send) {
        this.send = send;
        intervalNs = perSecond == 0 ? 0 : TimeUnit.SECONDS.toNanos(1) / perSecond;
        maxUnanswered = perSecond == 0 ? 1 : MAX_UNANSWERED;
        room = new Semaphore(maxUnanswered);
    }

    /** Takes over a connection to an echo service. */
    public static PacedRoundTrips on(RdmaConnection connection, int sizeBytes, int perSecond) {
        NumberedMessage message = new NumberedMessage(sizeBytes);
        PacedRoundTrips roundTrips =
                new PacedRoundTrips(perSecond, () -> ServiceClient.trySendUntilTaken(connection, message.next()));
        connection
                .receive(new MessageView())
                .subscribe(reply -> roundTrips.onReply(), roundTrips::fail, roundTrips::onClose);
        return roundTrips;
    }

    @Override
    public Measurement run(Duration duration) throws InterruptedException {
        histogram.reset();
        long startNs = System.nanoTime();
        long sent = 0;
        do {
            sleepUntil(startNs + (sent + 1) * intervalNs);
            awaitRoom(1);
            sentAtNs.set(slot(sent++), System.nanoTime());
            send.run();
        } while (System.nanoTime() - startNs < duration.toNanos());
        awaitRoom(maxUnanswered);
        room.release(maxUnanswered);
        return new Measurement(sent, System.nanoTime() - startNs, Measurement.Percentiles.of(histogram));
    }

    public void onReply() {
        long tookNs = System.nanoTime() - sentAtNs.get(slot(histogram.getTotalCount()));
        histogram.recordValue(Math.min(tookNs, RoundTrips.MAX_NS));
        room.release();
    }

    public void onClose() {
        fail(new IllegalStateException("the server closed the connection"));
    }

    public void fail(Throwable cause) {
        failure = cause;
        room.release(maxUnanswered);
    }

    private void awaitRoom(int messages) throws InterruptedException {
        if (!room.tryAcquire(messages, ServiceClient.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
            throw new IllegalStateException(
                    "the server did not answer within " + ServiceClient.TIMEOUT.toSeconds() + " s");
        }
        Throwable cause = failure;
        if (cause != null) {
            throw new IllegalStateException(Text.describe(cause), cause);
        }
    }

    private static int slot(long message) {
        return (int) (message % MAX_UNANSWERED);
    }

    private static void sleepUntil(long dueNs) {
        for (long leftNs = dueNs - System.nanoTime(); leftNs > 0; leftNs = dueNs - System.nanoTime()) {
            LockSupport.parkNanos(leftNs);
        }
    }
}
