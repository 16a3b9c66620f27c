package io.verbflux.core.internal.datagram;

import io.verbflux.core.Encoder;
import io.verbflux.core.RdmaException;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.stream.SendHost;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.core.internal.stream.ValueSink;
import io.verbflux.core.internal.stream.ValueSource;
import io.verbflux.core.internal.verbs.queue.DatagramSendQueue;
import java.util.Objects;
import java.util.function.Function;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One send or reply. It has a {@link SendStream} of its own, which paces the publisher and holds its datagrams, so a
 * destination that is still being looked up delays no other. The methods of {@link ValueSink} are the publisher's, and
 * the rest the loop's.
 */
final class Transmission implements ValueSink, SendHost, DatagramSendQueue.Target {
    private final Transmitter transmitter;
    private final Function<Runnable, Routes.Route> findRoute;
    private final @Nullable Sender repliedTo;
    private final ValueSource source;
    private final Actor actor = new Actor(this::advance);
    private final SendStream stream;
    private final ValueSink send;

    private volatile boolean cancelled;

    private @Nullable RenewedRoute route;
    private @Nullable Throwable publisherFailure;
    private boolean publisherDone;
    private boolean ended;
    private boolean hasTurn;
    private long posted;
    private long completed;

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
        this.stream = transmitter.newStream(this);
        this.send = stream.newSend(new Source());
    }

    @Override
    public boolean open() {
        boolean taken = send.open() && transmitter.refusal() == null;
        wake();
        return taken;
    }

    @Override
    public void requestFirst() {
        send.requestFirst();
    }

    @Override
    public void onSubscribed() {
        send.onSubscribed();
    }

    @Override
    public <T> boolean offer(T value, Encoder<? super T> encoder) {
        try {
            int minBytes = transmitter.queue().minDatagramBytes();
            return send.offer(value, minBytes == 0 ? encoder : new MinimumLength<T>(encoder, minBytes));
        } catch (ResourceLimitException e) {
            // The stream's own text is about a connection's settings.
            int maxLength = encoder.maxLength(value);
            throw maxLength > transmitter.maxDatagramBytes() ? transmitter.oversize(maxLength) : e;
        }
    }

    @Override
    public void complete() {
        send.complete();
    }

    @Override
    public void fail(Throwable failure) {
        send.fail(failure);
    }

    @Override
    public void cancel() {
        send.cancel();
        cancelled = true;
        wake();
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
        if (stream.step(false)) {
            wake();
        }
        stream.completeSends();
        Throwable noRoute = route.current().failure;
        if (noRoute != null || ((publisherDone || cancelled) && stream.isDelivered())) {
            transmitter.remove(this, route);
            end(publisherFailure != null ? publisherFailure : noRoute);
        }
    }

    /** Posts at most one datagram, and returns whether it wants another turn. The queue must have room. */
    boolean takeTurn() {
        hasTurn = true;
        try {
            return !ended && stream.step(false);
        } finally {
            hasTurn = false;
            wake();
        }
    }

    void end(@Nullable Throwable failure) {
        if (!ended) {
            ended = true;
            if (route != null) {
                route.stop();
            }
            stream.sends().seal(Transmission::ended);
            stream.abandon(Transmission::ended, true);
            if (!cancelled) {
                source.onEnd(failure);
            }
        }
    }

    @Override
    public boolean inLoop() {
        return transmitter.loop().inLoop();
    }

    @Override
    public void wake() {
        transmitter.loop().schedule(actor);
    }

    @Override
    public void execute(Runnable task) {
        transmitter.loop().execute(task);
    }

    /** The stream asks only when a datagram waits. Outside a turn, that joins the queue for one. */
    @Override
    public boolean hasRoom() {
        if (!hasTurn && route().current().found != null) {
            transmitter.enqueue(this);
        }
        return hasTurn;
    }

    @Override
    public UnsafeBuffer claim() {
        return transmitter.queue().claim(transmitter.maxDatagramBytes());
    }

    @Override
    public void post(int queueIndex, int lengthBytes) {
        transmitter.queue().post(this, lengthBytes);
        route().onPosted();
        posted++;
    }

    @Override
    public long posted() {
        return posted;
    }

    @Override
    public long completed() {
        return completed;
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
        completed++;
        route().onSent();
        if (route().isIdle()) {
            wake();
        }
        transmitter.onRoom();
    }

    /** Stands between the stream and the publisher, whose send ends only once its last datagram has left. */
    private final class Source implements ValueSource {
        @Override
        public void request(long count) {
            if (inLoop()) {
                // The publisher may queue work requests of its own, which must not land inside the chain.
                hasTurn = false;
                transmitter.queue().endChain();
            }
            source.request(count);
        }

        @Override
        public void onEnd(@Nullable Throwable failure) {
            publisherFailure = failure;
            publisherDone = true;
            wake();
        }
    }

    private static RuntimeException ended() {
        return new RdmaException("the send has ended");
    }
}
