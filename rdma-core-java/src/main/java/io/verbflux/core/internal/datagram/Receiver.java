package io.verbflux.core.internal.datagram;

import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.stream.MessageSink;
import io.verbflux.core.internal.stream.SingleSinkSource;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.queue.DatagramReceiveQueue;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands datagrams to the subscriber. A few wait for demand in the buffers where they landed, and any more are dropped.
 * Only the loop calls, but for the methods of {@link SingleSinkSource} and {@link #dropped}.
 */
final class Receiver extends SingleSinkSource implements DatagramReceiveQueue.Listener {
    private record Waiting(Sender sender, int buffer, int length) {}

    private final Loop loop;
    private final DatagramReceiveQueue queue;
    private final VerbsDevice device;
    private final BooleanSupplier ending;
    private final Actor actor = new Actor(this::drain);
    private final ArrayDeque<Waiting> backlog = new ArrayDeque<>();
    private final AtomicLong dropped = new AtomicLong();
    private @Nullable RuntimeException failure;
    private boolean stopped;
    private boolean warned;

    /** The control thread calls. */
    Receiver(Loop loop, DatagramReceiveQueue queue, VerbsDevice device, BooleanSupplier ending) {
        this.loop = loop;
        this.queue = queue;
        this.device = device;
        this.ending = ending;
    }

    @Override
    public void onDemand() {
        loop.schedule(actor);
    }

    long dropped() {
        return dropped.getAcquire();
    }

    @Override
    public void onDatagram(int buffer, int length) {
        drain();
        if (ending.getAsBoolean()) {
            return;
        }
        MessageSink sink = attached.get();
        if (backlog.isEmpty() && sink != null && sink.hasDemand()) {
            deliver(sink, new Sender(device, queue.sender(buffer)), buffer, length);
        } else if (backlog.size() < DatagramReceiveQueue.MAX_KEPT) {
            backlog.add(new Waiting(new Sender(device, queue.sender(buffer)), buffer, length));
        } else {
            dropped.setRelease(dropped.getPlain() + 1);
            queue.post(buffer);
        }
    }

    private void drain() {
        MessageSink sink = attached.get();
        if (sink == null) {
            return;
        }
        while (!backlog.isEmpty() && sink.hasDemand() && !ending.getAsBoolean()) {
            Waiting next = backlog.remove();
            deliver(sink, next.sender(), next.buffer(), next.length());
        }
        if (stopped && sink.isActive()) {
            sink.onEnd(failure);
        }
    }

    /** Anyone can send a datagram, so one that the decoder rejects must not end the subscription, or flood the log. */
    private void deliver(MessageSink sink, Sender sender, int buffer, int length) {
        Throwable rejection = sink.onMessage(sender, queue.payload(buffer, length), 0, length);
        queue.post(buffer);
        if (rejection != null) {
            Tasks.LOG.log(
                    warned ? Level.DEBUG : Level.WARNING,
                    "skipping a datagram of " + length + " bytes from queue pair " + sender.qpNumber()
                            + ", as the decoder failed. This endpoint logs any more at DEBUG.",
                    rejection);
            warned = true;
        }
    }

    /** Forgets what waits, and ends this subscriber and every later one. */
    void stop(@Nullable RuntimeException cause) {
        assert loop.inLoop();
        stopped = true;
        failure = cause;
        backlog.clear();
        drain();
    }
}
