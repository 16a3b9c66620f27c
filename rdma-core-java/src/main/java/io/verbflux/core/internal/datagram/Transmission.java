package io.verbflux.core.internal.datagram;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.stream.SendDemand;
import io.verbflux.core.internal.stream.ValueSink;
import io.verbflux.core.internal.stream.ValueSource;
import io.verbflux.core.internal.verbs.queue.DatagramSendQueue;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One send or reply. The publisher encodes into a ring on the heap, and is asked for no more than the ring holds. The
 * methods of {@link ValueSink} are the publisher's, and the rest the loop's.
 */
final class Transmission implements ValueSink, DatagramSendQueue.Target {
    private static final int RING_SLOTS = 32;
    private static final int MIN_SLOT_BYTES = 64;

    private final Transmitter transmitter;
    private final Function<Runnable, Routes.Route> findRoute;
    private final @Nullable Sender repliedTo;
    private final ValueSource source;
    private final BufferClaim guard;
    private final Actor actor = new Actor(this::advance);

    private final byte[][] slots = new byte[RING_SLOTS][];
    private final int[] lengths = new int[RING_SLOTS];
    private final AtomicLong offered = new AtomicLong();
    private final AtomicLong posted = new AtomicLong();
    private volatile @Nullable Throwable publisherFailure;
    private volatile boolean publisherDone;
    private volatile boolean cancelled;
    private volatile boolean ended;
    private volatile boolean inFirstRequest;

    private @Nullable RenewedRoute route;
    private long requested = SendDemand.FIRST_BATCH;

    /** Whether it is in the transmitter's queue. */
    boolean queued;

    /** {@code findRoute} is given what to run when the route has settled. */
    Transmission(
            Transmitter transmitter,
            Function<Runnable, Routes.Route> findRoute,
            @Nullable Sender repliedTo,
            ValueSource source) {
        this.transmitter = transmitter;
        this.findRoute = findRoute;
        this.repliedTo = repliedTo;
        this.source = source;
        this.guard = new BufferClaim(transmitter);
    }

    @Override
    public boolean open() {
        boolean taken = transmitter.refusal() == null;
        wake();
        return taken;
    }

    @Override
    public void requestFirst() {
        inFirstRequest = true;
        source.request(SendDemand.FIRST_BATCH);
        inFirstRequest = false;
        wake();
    }

    @Override
    public <T> boolean offer(T value, Encoder<? super T> encoder) {
        if (ended || publisherDone) {
            return false;
        }
        long position = offered.getPlain();
        if (position - posted.getAcquire() == RING_SLOTS) {
            throw new IllegalStateException("the publisher emitted more values than were requested");
        }
        int at = (int) position & (RING_SLOTS - 1);
        int maxLength = BufferClaim.maxLength(value, encoder);
        int limit = transmitter.maxDatagramBytes();
        int room = Math.min(maxLength, limit);
        if (slots[at] == null || slots[at].length < room) {
            slots[at] = new byte[Integer.highestOneBit(2 * Math.max(room, MIN_SLOT_BYTES) - 1)];
        }
        lengths[at] = guard.encode(value, encoder, maxLength, limit, slots[at]);
        offered.setRelease(position + 1);
        wake();
        return true;
    }

    @Override
    public void complete() {
        publisherDone = true;
        wake();
    }

    @Override
    public void fail(Throwable failure) {
        publisherFailure = failure;
        complete();
    }

    @Override
    public void cancel() {
        cancelled = true;
        complete();
    }

    private void wake() {
        transmitter.loop().schedule(actor);
    }

    private void advance() {
        if (ended) {
            return;
        }
        RuntimeException refusal = transmitter.refusal();
        if (refusal != null) {
            end(refusal);
            return;
        }
        if (route == null) {
            route = transmitter.add(this, findRoute, this::wake);
        }
        boolean done = publisherDone;
        Throwable noRoute = route.current().failure;
        if (noRoute != null || (done && !hasWaiting() && route.isIdle())) {
            transmitter.remove(this, route);
            end(publisherFailure != null ? publisherFailure : noRoute);
            return;
        }
        long wanted = posted.getPlain() + RING_SLOTS - requested;
        if (!done && offered.getAcquire() > 0 && !inFirstRequest && wanted >= RING_SLOTS / 2) {
            requested += wanted;
            source.request(wanted);
        }
        if (route.current().found != null && hasWaiting()) {
            transmitter.enqueue(this);
        }
    }

    boolean hasWaiting() {
        return posted.getPlain() != offered.getAcquire();
    }

    /** A datagram must be waiting, and the queue must have room. */
    void postNext(DatagramSendQueue queue) {
        long position = posted.getPlain();
        int at = (int) position & (RING_SLOTS - 1);
        queue.post(this, slots[at], lengths[at]);
        route().onPosted();
        posted.setRelease(position + 1);
        wake();
    }

    void end(@Nullable Throwable failure) {
        if (!ended) {
            ended = true;
            if (route != null) {
                route.stop();
            }
            if (!cancelled) {
                source.onEnd(failure);
            }
        }
    }

    private RenewedRoute route() {
        return Objects.requireNonNull(route);
    }

    private Path.Found found() {
        return Objects.requireNonNull(route().current().found);
    }

    @Override
    public long addressHandle() {
        return found().addressHandle();
    }

    @Override
    public int qpNumber() {
        return repliedTo != null ? repliedTo.qpNumber() : found().qpNumber();
    }

    @Override
    public int queueKey() {
        return found().queueKey();
    }

    @Override
    public void onSent() {
        route().onSent();
        if (route().isIdle()) {
            wake();
        }
        transmitter.onRoom();
    }
}
