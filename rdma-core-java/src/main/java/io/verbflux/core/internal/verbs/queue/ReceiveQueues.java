package io.verbflux.core.internal.verbs.queue;

import io.verbflux.core.internal.eventloop.Control;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The queues in which one connection's frames land: shared ones, a private one, or one for a raw peer. The control
 * thread calls, unless a method says otherwise.
 */
final class ReceiveQueues {
    private record Share(Object key, SharedQueue queue) {}

    private final LoopResources loopResources;
    private final Control control;
    private final List<Share> shares = new ArrayList<>();
    private final List<ReceiveQueue> framed = new ArrayList<>();
    private @Nullable ReceiveQueue privateQueue;
    private @Nullable RawReceiveQueue rawQueue;

    ReceiveQueues(LoopResources loopResources) {
        this.loopResources = loopResources;
        this.control = loopResources.context().control();
    }

    /** Joins the shared receive queue for that key. */
    SharedQueue share(Object key, boolean xrc) {
        SharedQueue queue = loopResources.acquireQueue(key, xrc);
        shares.add(new Share(key, queue));
        framed.add(queue.buffers());
        return queue;
    }

    void addPrivate(QueuePair queuePair) {
        privateQueue = ReceiveQueue.ofQueuePair(loopResources, queuePair.handle(), queuePair.resource());
        framed.add(privateQueue);
    }

    void setRaw(RawReceiveQueue queue) {
        rawQueue = queue;
    }

    /** By the index that the session knows them by. A raw connection has none. */
    List<ReceiveQueue> framed() {
        return List.copyOf(framed);
    }

    RawReceiveQueue raw() {
        return Objects.requireNonNull(rawQueue);
    }

    /** Posts no more buffers to the queues that go with the queue pair. The loop calls. */
    void stopPrivate() {
        assert loopResources.loop().inLoop();
        if (privateQueue != null) {
            privateQueue.stop();
        }
        if (rawQueue != null) {
            rawQueue.stop();
        }
    }

    /** Closes the private queue, leaves the shared ones, and destroys those that have no other user. */
    void close(Runnable done) {
        if (privateQueue != null) {
            privateQueue.close();
        }
        List<SharedQueue> unused = new ArrayList<>();
        for (Share share : shares) {
            if (loopResources.releaseQueue(share.key())) {
                unused.add(share.queue());
            }
        }
        if (unused.isEmpty()) {
            done.run();
        } else {
            takeDown(unused, done);
        }
    }

    /** An XRC queue can be named by any sender in the XRC domain, so it may complete until it is destroyed. */
    private void takeDown(List<SharedQueue> queues, Runnable done) {
        loopResources.loop().execute(() -> {
            queues.forEach(queue -> queue.buffers().stop());
            control.execute(() -> {
                queues.forEach(SharedQueue::destroy);
                loopResources.afterDrain(() -> control.execute(() -> {
                    queues.forEach(queue -> queue.buffers().close());
                    done.run();
                }));
            });
        });
    }
}
