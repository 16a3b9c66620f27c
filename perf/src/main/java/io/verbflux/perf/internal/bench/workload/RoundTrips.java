package io.verbflux.perf.internal.bench.workload;

import java.time.Duration;
import org.HdrHistogram.Histogram;

/** Times back-to-back round trips with one clock reading each. For one thread at a time. */
public final class RoundTrips {
    static final long MAX_NS = Duration.ofMinutes(1).toNanos();

    private final Histogram histogram = new Histogram(MAX_NS, 3);
    private long startNs;
    private long lastNs;
    private long durationNs;

    /** Call just before the first message is sent. */
    public void start(Duration duration) {
        histogram.reset();
        durationNs = duration.toNanos();
        startNs = System.nanoTime();
        lastNs = startNs;
    }

    /** Records a reply, and returns whether there is time for another round trip. */
    public boolean onReply() {
        long nowNs = System.nanoTime();
        histogram.recordValue(Math.min(nowNs - lastNs, MAX_NS));
        lastNs = nowNs;
        return nowNs - startNs < durationNs;
    }

    public Measurement result() {
        return new Measurement(histogram.getTotalCount(), lastNs - startNs, Measurement.Percentiles.of(histogram));
    }

    /** A whole run, for a transport that waits for its reply on the caller's thread. */
    public Measurement time(Duration duration, Runnable roundTrip) {
        start(duration);
        do {
            roundTrip.run();
        } while (onReply());
        return result();
    }
}
