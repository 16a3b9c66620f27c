package io.verbflux.contract;

import io.verbflux.Envelope;
import io.verbflux.RdmaConnection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import reactor.core.scheduler.Schedulers;

/** Counts an inbox's numbered messages by peer, and throws if one is out of order or two signals overlap. */
public final class Tally implements Consumer<Envelope<Long>> {
    private final Map<RdmaConnection, AtomicLong> counts = new ConcurrentHashMap<>();
    private final AtomicBoolean inSignal = new AtomicBoolean();

    @Override
    public void accept(Envelope<Long> envelope) {
        if (!inSignal.compareAndSet(false, true) || !Schedulers.isInNonBlockingThread()) {
            throw new AssertionError("a signal overlaps another or is off the loops, on " + Thread.currentThread());
        }
        long expected = counts.computeIfAbsent(envelope.connection(), peer -> new AtomicLong())
                .getAndIncrement();
        if (envelope.value() != expected) {
            throw new AssertionError("expected message " + expected + " but got " + envelope.value());
        }
        inSignal.set(false);
    }

    public long count(RdmaConnection peer) {
        return counts.getOrDefault(peer, new AtomicLong()).get();
    }

    public List<Long> counts() {
        return counts.values().stream().map(AtomicLong::get).toList();
    }

    /** Jain's index: 1 if all got the same, and 1 / peers if one got everything. */
    public double fairness(int peers) {
        double sum = counts().stream().mapToDouble(count -> count).sum();
        double squares =
                counts().stream().mapToDouble(count -> (double) count * count).sum();
        return sum * sum / (peers * squares);
    }
}
