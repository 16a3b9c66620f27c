package io.verbflux.core.internal.connection.raw;

import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.stream.Dispatcher;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.MessageSink;
import io.verbflux.core.internal.verbs.queue.RawReceiveQueue;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** Passes a raw peer's messages to the subscriber, on demand and from where they landed. Only the loop calls. */
final class RawInput {
    private static final int MESSAGES_PER_TURN = 64;

    private final Host host;
    private final RawReceiveQueue queue;
    private final Dispatcher dispatcher;
    private volatile boolean muted;
    private boolean discarding;
    private boolean ended;
    private long takenMessages;
    private long takenBytes;
    private @Nullable Throwable failure;

    RawInput(Host host, RawReceiveQueue queue, Dispatcher dispatcher) {
        this.host = host;
        this.queue = queue;
        this.dispatcher = dispatcher;
    }

    /** Delivers a bounded share of what waits, and then the end. */
    void drain() {
        MessageSink sink = muted || queue.isEmpty() ? null : dispatcher.enter();
        if (sink != null) {
            for (int taken = 0; taken < MESSAGES_PER_TURN && !muted && !queue.isEmpty() && sink.hasDemand(); taken++) {
                DirectBuffer message = queue.first();
                takenMessages++;
                takenBytes += message.capacity();
                sink.onMessage(host.origin(), message, 0, message.capacity());
                queue.release();
            }
            dispatcher.leave(!queue.isEmpty());
        }
        while (discarding && !queue.isEmpty()) {
            queue.release();
        }
        if (ended && queue.isEmpty()) {
            dispatcher.onDrained(failure);
        }
    }

    /** No more messages follow. The first end stands. */
    void end(@Nullable Throwable cause) {
        if (!ended) {
            ended = true;
            failure = cause;
        }
    }

    /** Delivers nothing more. {@link #discard} must follow. Any thread may call. */
    void mute() {
        muted = true;
    }

    /** Drops what waits and all that still comes. Subscribers get {@code cause}, unless they have had everything. */
    void discard(Throwable cause) {
        if (!ended || (failure == null && !queue.isEmpty())) {
            failure = cause;
        }
        ended = true;
        discarding = true;
        host.wake();
    }

    void sample(Sample sample) {
        sample.add(Counter.MESSAGES_RECEIVED, takenMessages);
        sample.add(Counter.BYTES_RECEIVED, takenBytes);
        if (!queue.isEmpty()) {
            sample.stalledBy(Stall.LOCAL_SUBSCRIBER);
        }
    }

    boolean isEmpty() {
        return queue.isEmpty();
    }
}
