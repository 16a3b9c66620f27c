package io.verbflux.core.internal.counters;

import io.verbflux.core.internal.eventloop.Timers;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/**
 * Samples one loop's connections from one timer, which runs only while some are active or stalled. So the path of a
 * message reads no clock, and stalled time is an estimate. Only that loop calls.
 */
final class Sampler {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(25);

    /**
     * A sample takes a microsecond or two, so this keeps the samples of many connections near 1% of the loop's time.
     */
    private static final long PERIOD_NS_PER_CONNECTION = TimeUnit.MICROSECONDS.toNanos(200);

    private final Counters counters;
    private final Timers.Timer timer;
    private final ArrayDeque<ConnectionCounters> watched = new ArrayDeque<>();
    private final Sample sample = new Sample();
    private final long[] changes = new long[Counter.SLOTS];
    private long lastTickNs;
    private long periodNs;

    Sampler(Counters counters, Timers timers) {
        this.counters = counters;
        this.timer = timers.newTimer(this::tick);
    }

    void watch(ConnectionCounters connection) {
        watched.add(connection);
        if (!timer.isRunning()) {
            lastTickNs = System.nanoTime();
            startTimer();
        }
    }

    private void startTimer() {
        periodNs = Math.max(PERIOD_NS, watched.size() * PERIOD_NS_PER_CONNECTION);
        timer.start(periodNs);
    }

    void close(ConnectionCounters connection) {
        connection.update(sample, System.nanoTime(), 0, changes);
        flush();
        counters.onClosed(connection);
    }

    private void tick() {
        long nowNs = System.nanoTime();
        // A longer gap was a pause of this loop, which is no stall that the sample shows.
        long elapsedNs = Math.min(nowNs - lastTickNs, 4 * periodNs);
        lastTickNs = nowNs;
        for (int left = watched.size(); left > 0; left--) {
            ConnectionCounters connection = watched.remove();
            if (!connection.isClosed() && connection.update(sample, nowNs, elapsedNs, changes)) {
                watched.add(connection);
                counters.onChanged(connection);
            } else {
                connection.unwatch();
            }
        }
        flush();
        if (!watched.isEmpty()) {
            startTimer();
        }
    }

    private void flush() {
        counters.addToTotals(changes);
        Arrays.fill(changes, 0);
    }
}
