package io.verbflux.core.internal.verbs.queue;

import static io.verbflux.core.internal.jni.CompletionDescriptor.STATUS_SUCCESS;
import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.CONNECTION_ID_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.Resource;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.Completions;
import io.verbflux.core.internal.eventloop.WorkRequests;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.verbs.Slab;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Buffers that are kept posted to one receive queue, shared or private. All of them are posted all the time, but for
 * the moment in which the loop empties one, so they cover every receive credit that is out.
 */
public final class ReceiveQueue extends SlabPool implements Completions {
    /** A private queue has one small slab: the floor, the buffer for ACKs, and a surplus. */
    static final int PRIVATE_BUFFERS = 16;

    private static final int PRIVATE_SPARE = PRIVATE_BUFFERS - Floors.BATCH_FRAMES - 1;

    private final long target;
    private final boolean xrc;
    private final boolean isPrivate;
    private final int maxBuffers;
    private final Resources.Entry resource;
    private final CreditPool creditPool;
    private final WorkRequests requests;
    private final Peers peers;

    private int slot;
    private boolean stopped;
    private long unknownFrames;

    private ReceiveQueue(
            LoopResources loopResources,
            long target,
            boolean xrc,
            int maxBuffers,
            int spare,
            int slab,
            Resources.Entry resource) {
        super(loopResources, spare, slab, BUFFER_BYTES);
        this.target = target;
        this.xrc = xrc;
        this.isPrivate = resource.kind() == Resource.Kind.QUEUE_PAIR;
        this.maxBuffers = maxBuffers;
        this.resource = resource;
        this.creditPool = new CreditPool(spare);
        this.requests = loopResources.loop().requests();
        this.peers = loopResources.peers();
    }

    static ReceiveQueue shared(LoopResources loopResources, long srq, boolean xrc, Resources.Entry resource) {
        Sizing sizing = loopResources.sizing();
        return new ReceiveQueue(
                        loopResources,
                        srq,
                        xrc,
                        sizing.srqEntries(),
                        sizing.spareBuffers(),
                        sizing.slabBuffers(),
                        resource)
                .register();
    }

    static ReceiveQueue ofQueuePair(LoopResources loopResources, long qp, Resources.Entry resource) {
        return new ReceiveQueue(loopResources, qp, false, PRIVATE_BUFFERS, PRIVATE_SPARE, PRIVATE_BUFFERS, resource)
                .register();
    }

    private ReceiveQueue register() {
        loopResources.loop().execute(() -> slot = requests.register(this));
        return this;
    }

    /** The buffers beyond the connections' floors. */
    public CreditPool creditPool() {
        return creditPool;
    }

    /** Makes sure that this many more buffers are posted, for good. The control thread calls. */
    void reserveFloor(int buffers) {
        try {
            reserve(buffers);
        } finally {
            resource.set("buffer_bytes", (long) capacity() * BUFFER_BYTES);
        }
    }

    @Override
    void checkGrowth(int buffers) {
        if (buffers > maxBuffers) {
            throw new ResourceLimitException("the receive queue on "
                    + loopResources.pd().device() + " is full: it holds " + maxBuffers + " buffers, and needs "
                    + buffers + ". " + loopResources.sizing().remedy());
        }
    }

    @Override
    void onAdded(int buffer) {
        post(buffer);
    }

    /** Posts nothing more, as the queue is about to go. The loop calls. */
    void stop() {
        assert loopResources.loop().inLoop();
        stopped = true;
        requests.flush();
    }

    /** The queue is gone and its completions are drained. The control thread calls. */
    void close() {
        loopResources.loop().execute(() -> requests.unregister(slot));
        closeSlabs();
    }

    private void post(int buffer) {
        if (!stopped) {
            Slab slab = slabOf(buffer);
            long address = slab.memory().addressOffset() + offsetOf(buffer);
            requests.receive(
                    target,
                    slot,
                    buffer,
                    address,
                    BUFFER_BYTES,
                    slab.registration().lkey());
        }
    }

    @Override
    public void onCompletion(int buffer, int status, int length, int qpNumber) {
        try {
            if (status == STATUS_SUCCESS) {
                route(slabOf(buffer).memory(), offsetOf(buffer), length, qpNumber);
            } else {
                onError(status, qpNumber);
            }
        } finally {
            post(buffer);
        }
    }

    private void route(UnsafeBuffer memory, int offset, int length, int qpNumber) {
        Peer peer = !xrc
                ? peers.withQpNumber(qpNumber)
                : length >= HEADER_BYTES ? peers.withConnectionId(memory.getLong(offset + CONNECTION_ID_OFFSET)) : null;
        if (peer != null) {
            peer.onFrame(this, memory, offset, length, requests.isLightTurn());
        } else {
            resource.set("unknown_frames", ++unknownFrames);
        }
    }

    private void onError(int status, int qpNumber) {
        // A failed queue pair flushes whatever is posted to it, for ever.
        stopped |= isPrivate;
        Peer peer = xrc ? null : peers.withQpNumber(qpNumber);
        if (peer != null) {
            peer.onCompletionError(status);
        }
    }

    /** The credits that are out are no longer covered, so every connection on the queue must end. */
    @Override
    public void onPostFailed(int errno) {
        for (Peer peer : peers.all()) {
            if (peer.receivesFrom(this)) {
                peer.onPostFailed(errno);
            }
        }
    }
}
