package io.verbflux.core.internal.verbs.queue;

import static io.verbflux.core.internal.jni.QueuePairDescriptor.TYPE_RC;
import static io.verbflux.core.internal.jni.QueuePairDescriptor.TYPE_XRC_RECEIVE;
import static io.verbflux.core.internal.jni.QueuePairDescriptor.TYPE_XRC_SEND;

import io.verbflux.core.Feature;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.Transport;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.jni.DeviceDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.verbs.Slab;
import io.verbflux.core.internal.verbs.Slabs;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.CmId;
import io.verbflux.core.internal.verbs.cm.UserPd;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * All that one connection holds in a domain: queue pairs, a share of receive queues, buffers and completion entries.
 * It is built in steps, any of which may fail, and {@link #close} undoes however many were made. Only the control
 * thread calls.
 */
public final class ConnectionResources {
    /** The connection's part in closing. The loop calls. */
    public interface CloseListener {
        /** Every completion of the connection has been seen. */
        void onDrained();

        /** Its queue pairs are gone. */
        void onQueuePairsGone();
    }

    private record Share(Object key, SharedQueue queue) {}

    private final LoopAllocator loopAllocator;
    private final LoopResources loopResources;
    private final Control control;
    private final long resourceId;
    private final int transferSlots;
    private final Consumer<String> onFailure;
    private final List<Share> shares = new ArrayList<>();
    private final List<ReceiveQueue> receiveQueues = new ArrayList<>();
    private final List<QueuePair> queuePairs = new ArrayList<>();
    private final List<Runnable> reservations = new ArrayList<>();
    private final List<Runnable> beforeQueuePairsGo = new ArrayList<>();
    private @Nullable ReceiveQueue privateQueue;
    private @Nullable RawReceiveQueue rawQueue;
    private SendBuffers sendBuffers;
    private int unfinished;
    private boolean closing;

    /** {@code onFailure} hears why the device can no longer carry the connection. */
    public ConnectionResources(
            LoopAllocator loopAllocator,
            VerbsDevice device,
            @Nullable UserPd pd,
            int wantedDepth,
            long resourceId,
            Consumer<String> onFailure) {
        this.loopAllocator = loopAllocator;
        this.control = loopAllocator.context().control();
        this.resourceId = resourceId;
        this.transferSlots =
                SendQueue.transferSlots(Math.min(wantedDepth, device.maxDepths().initiator()));
        this.onFailure = onFailure;
        this.loopResources =
                pd == null ? loopAllocator.acquire(device, onFailure) : loopAllocator.acquire(pd.on(device), onFailure);
        this.sendBuffers = loopResources.sendBuffers();
    }

    /** Any thread may call. */
    public LoopResources loopResources() {
        return loopResources;
    }

    /** Any thread may call. */
    public long resourceId() {
        return resourceId;
    }

    /** How many one-sided requests the send queue has room for. Any thread may call. */
    public int transferSlots() {
        return transferSlots;
    }

    /** Runs a task that adds to the lease on the control thread, or else {@code ifClosing}. Any thread may call. */
    public void executeUnlessClosing(Runnable task, Runnable ifClosing) {
        control.executeUnlessClosed(() -> (closing ? ifClosing : task).run(), ifClosing);
    }

    /** Runs {@code giveBack} once the queue pairs are gone. */
    public void hold(Runnable giveBack) {
        reservations.add(giveBack);
    }

    /** Runs the task when the queue pairs have failed and drained. A bound window keeps one from being destroyed. */
    public void beforeQueuePairsGo(Runnable task) {
        beforeQueuePairsGo.add(task);
    }

    public void reserveCompletions(int entries) {
        loopResources.reserveCompletions(entries);
        hold(() -> loopResources.releaseCompletions(entries));
    }

    /** The receive queues, by link. */
    public List<ReceiveQueue> receiveQueues() {
        return List.copyOf(receiveQueues);
    }

    /** Takes over the id, if it succeeds. */
    public QueuePair addRc(CmId id) {
        VerbsDevice device = loopResources.pd().device();
        // Without retries, one peer that overdraws a shared queue would end the others' connections.
        if (device.supports(Feature.SHARED_RECEIVE_QUEUE) && !device.isIwarp()) {
            return add(id, TYPE_RC, share(Transport.RC, false).handle());
        }
        QueuePair queuePair = add(id, TYPE_RC, 0);
        privateQueue = ReceiveQueue.ofQueuePair(loopResources, queuePair.handle(), queuePair.resource());
        receiveQueues.add(privateQueue);
        return queuePair;
    }

    /** For a raw peer: buffers of its own in both directions. Takes over the id, if it succeeds. */
    public QueuePair addRaw(CmId id, int receiveBuffers, int bufferBytes) {
        VerbsDevice device = loopResources.pd().device();
        int limit = device.reported(DeviceDescriptor.MAX_WORK_REQUESTS);
        if (receiveBuffers > limit) {
            throw new ResourceLimitException("a receive queue on " + device + " holds " + limit + " buffers, not "
                    + receiveBuffers + ". Ask for fewer receiveBuffers.");
        }
        reserveCompletions(receiveBuffers);
        Slabs slabs = loopResources.context().slabs();
        Slab slab = slabs.open(loopResources.pd(), receiveBuffers * bufferBytes);
        reservations.add(() -> slabs.close(slab));
        sendBuffers = SendBuffers.ofOneConnection(loopResources, bufferBytes);
        reservations.add(sendBuffers::closeSlabs);
        QueuePair queuePair = add(id, TYPE_RC, 0, receiveBuffers);
        RawReceiveQueue queue = new RawReceiveQueue(loopResources, slab, receiveBuffers, bufferBytes);
        rawQueue = queue;
        loopResources.loop().execute(() -> queue.start(queuePair.handle()));
        reservations.add(() -> loopResources.loop().execute(queue::close));
        return queuePair;
    }

    /** The receive queue that {@link #addRaw} made. */
    public RawReceiveQueue rawQueue() {
        return Objects.requireNonNull(rawQueue);
    }

    /** The loop may call too, once the queue pairs are added. */
    public SendBuffers sendBuffers() {
        return sendBuffers;
    }

    /** Whether closing will destroy an id. */
    public boolean ownsId() {
        return !queuePairs.isEmpty();
    }

    /** Joins the XRC queues of stream 0 and of each inbox, and returns their numbers. */
    public int[] joinXrcQueues(List<?> inboxes) {
        VerbsDevice device = loopResources.pd().device();
        if (!device.supports(Feature.XRC)) {
            throw new UnsupportedFeatureException(
                    "the device " + device + " has no XRC. Use Transport.RC, which has the same fan-in.");
        }
        int[] numbers = new int[1 + inboxes.size()];
        for (int i = 0; i < numbers.length; i++) {
            numbers[i] =
                    share(i == 0 ? Transport.XRC : inboxes.get(i - 1), true).number();
        }
        return numbers;
    }

    /** Takes over the id, if it succeeds. */
    public QueuePair addXrc(CmId id, boolean sending) {
        return add(id, sending ? TYPE_XRC_SEND : TYPE_XRC_RECEIVE, 0);
    }

    private SharedQueue share(Object key, boolean xrc) {
        SharedQueue queue = loopResources.acquireQueue(key, xrc);
        shares.add(new Share(key, queue));
        receiveQueues.add(queue.buffers());
        return queue;
    }

    private QueuePair add(CmId id, int type, long srq) {
        return add(id, type, srq, ReceiveQueue.PRIVATE_BUFFERS);
    }

    private QueuePair add(CmId id, int type, long srq, int receives) {
        QueuePair queuePair = new QueuePair(
                loopResources, id, type, srq, SendQueue.slots(transferSlots), receives, resourceId, onFailure);
        queuePairs.add(queuePair);
        return queuePair;
    }

    /** Sets aside what the connection can always count on: its floors, a send buffer, and completion entries. */
    public void reserve(NegotiatedParams params) {
        reserveCompletions(SendQueue.UNBUFFERED_SLOTS);
        sendBuffers.addSender();
        reservations.add(() -> sendBuffers.removeSender());
        for (int queueIndex = 0; queueIndex < receiveQueues.size(); queueIndex++) {
            ReceiveQueue queue = receiveQueues.get(queueIndex);
            int buffers = params.reservedBuffers(queueIndex);
            queue.reserveFloor(buffers);
            reservations.add(() -> queue.unreserve(buffers));
        }
    }

    /**
     * Fails the queue pairs, drains, destroys them, drains again, and gives everything back. The connection must have
     * stopped sending.
     */
    public void close(CloseListener listener, Runnable done) {
        closing = true;
        forEachQueuePair(QueuePair::quiesce, () -> onDrained(listener, done));
    }

    /** Fails the queue pairs, unless {@link #close} has, and gives nothing back. */
    public void disconnect() {
        if (!closing) {
            queuePairs.forEach(queuePair -> queuePair.quiesce(() -> {}));
        }
    }

    /** Starts the step on each. When all have finished it, drains their completions and runs {@code then} on the loop. */
    private void forEachQueuePair(BiConsumer<QueuePair, Runnable> step, Runnable then) {
        unfinished = queuePairs.size() + 1;
        Runnable onFinished = () -> {
            if (--unfinished == 0) {
                loopResources.afterDrain(then);
            }
        };
        queuePairs.forEach(queuePair -> step.accept(queuePair, onFinished));
        onFinished.run();
    }

    private void onDrained(CloseListener listener, Runnable done) {
        if (privateQueue != null) {
            privateQueue.stop();
        }
        if (rawQueue != null) {
            rawQueue.stop();
        }
        try {
            listener.onDrained();
        } finally {
            control.execute(() -> {
                beforeQueuePairsGo.forEach(Runnable::run);
                forEachQueuePair(QueuePair::destroy, () -> {
                    listener.onQueuePairsGone();
                    control.execute(() -> giveBack(done));
                });
            });
        }
    }

    private void giveBack(Runnable done) {
        reservations.forEach(Runnable::run);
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
            loopAllocator.release(loopResources, onFailure, done);
        } else {
            takeDown(unused, () -> loopAllocator.release(loopResources, onFailure, done));
        }
    }

    /** An XRC queue can be named by any sender in the domain, so it may complete until it is destroyed. */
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
