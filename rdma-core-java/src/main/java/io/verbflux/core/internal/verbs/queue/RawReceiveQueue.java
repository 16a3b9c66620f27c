package io.verbflux.core.internal.verbs.queue;

import static io.verbflux.core.internal.jni.CompletionDescriptor.STATUS_SUCCESS;

import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.eventloop.Completions;
import io.verbflux.core.internal.eventloop.WorkRequests;
import io.verbflux.core.internal.verbs.Slab;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A private receive queue for a peer without credits. A buffer holds its message until that is released, so a sender
 * that gets ahead finds the receiver not ready. The device fills buffers in the order of posting, which makes them a
 * ring. Only the loop calls, unless a method says otherwise.
 */
public final class RawReceiveQueue implements Completions {
    private static final byte[] EMPTY = {};

    private final WorkRequests requests;
    private final Slab slab;
    private final int bufferBytes;
    private final int[] lengths;
    private final UnsafeBuffer view = CodecBuffer.forDecoder();

    /** The messages that have outlived the buffers. */
    private final ArrayDeque<byte[]> saved = new ArrayDeque<>(0);

    private long qp;
    private int slot;
    private int first;
    private int held;
    private boolean failed;
    private boolean stopped;
    private @Nullable Peer peer;
    private @Nullable Consumer<Peer> earlyFailure;
    private Runnable onMessage = () -> {};

    /** The control thread calls. */
    RawReceiveQueue(LoopResources loopResources, Slab slab, int buffers, int bufferBytes) {
        this.requests = loopResources.loop().requests();
        this.slab = slab;
        this.bufferBytes = bufferBytes;
        this.lengths = new int[buffers];
    }

    /** Posts every buffer, before it returns. */
    void start(long queuePair) {
        qp = queuePair;
        slot = requests.register(this);
        for (int buffer = 0; buffer < lengths.length; buffer++) {
            post(buffer);
        }
        requests.flush();
    }

    /** Messages can land, and the queue can fail, before there is a connection to tell. It is told now. */
    public void listen(Peer listener, Runnable onLanded) {
        peer = listener;
        onMessage = onLanded;
        if (earlyFailure != null) {
            earlyFailure.accept(listener);
        }
    }

    /** Any thread may call. */
    public int buffers() {
        return lengths.length;
    }

    public boolean isEmpty() {
        return held == 0 && saved.isEmpty();
    }

    /** A view of just the oldest message, valid until {@link #release}. */
    public DirectBuffer first() {
        if (held > 0) {
            view.wrap(slab.memory(), first * bufferBytes, lengths[first]);
        } else {
            view.wrap(saved.element());
        }
        return view;
    }

    /** Forgets the oldest message, and gives its buffer back to the device. */
    public void release() {
        if (held == 0) {
            saved.remove();
            view.wrap(EMPTY);
            return;
        }
        post(first);
        first = first + 1 == lengths.length ? 0 : first + 1;
        held--;
    }

    private void post(int buffer) {
        if (!failed && !stopped) {
            long address = slab.memory().addressOffset() + (long) buffer * bufferBytes;
            requests.receive(
                    qp, slot, buffer, address, bufferBytes, slab.registration().lkey());
        }
    }

    @Override
    public void onCompletion(int buffer, int status, int length, int qpNumber) {
        if (status != STATUS_SUCCESS) {
            fail(listener -> listener.onCompletionError(status));
        } else if (!stopped) {
            lengths[buffer] = length;
            held++;
            onMessage.run();
        }
    }

    @Override
    public void onPostFailed(int errno) {
        fail(listener -> listener.onPostFailed(errno));
    }

    /** Only the first failure says anything: a failed queue pair flushes all the rest. */
    private void fail(Consumer<Peer> tell) {
        if (!failed) {
            failed = true;
            if (peer != null) {
                tell.accept(peer);
            } else {
                earlyFailure = tell;
            }
        }
    }

    /** Posts nothing more, and moves the messages that wait out of the buffers, which are about to go. */
    void stop() {
        stopped = true;
        requests.flush();
        while (held > 0) {
            DirectBuffer message = first();
            byte[] copy = new byte[message.capacity()];
            message.getBytes(0, copy);
            saved.add(copy);
            release();
        }
    }

    /** The queue pair is gone, and its completions are drained. */
    void close() {
        requests.unregister(slot);
    }
}
