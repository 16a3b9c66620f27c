package io.verbflux.rsocket;

import io.verbflux.core.internal.eventloop.Backoff;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.scheduler.Schedulers;

/**
 * Slows the threads that add to one connection's long queue, or a tight loop would fill the budget whenever the connection's
 * loop lacks a core for a moment. It never waits for the peer, so a thread that also serves others is never stopped. Any
 * thread may call.
 */
final class Throttle {
    private static final int FROM_FRACTION = 8;
    private static final int STEP_BYTES = 64 << 10;
    private static final long STEP_NS = 1_000_000;

    private final long fromBytes;
    private final AtomicLong owedBytes = new AtomicLong();

    Throttle(long limitBytes) {
        fromBytes = limitBytes / FROM_FRACTION;
    }

    /** Notes that the queue has grown by that much, to that size. */
    void onQueued(long addedBytes, long heldBytes) {
        if (heldBytes > fromBytes && !Schedulers.isInNonBlockingThread()) {
            owedBytes.addAndGet(addedBytes);
        }
    }

    /** The caller must not hold the sender's lock. */
    void pause() {
        if (owedBytes.get() >= STEP_BYTES && !Schedulers.isInNonBlockingThread()) {
            Backoff.sleep(owedBytes.getAndSet(0) * STEP_NS / STEP_BYTES);
        }
    }
}
