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
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * All that one connection holds of its {@link LoopResources}: queue pairs, a share of receive queues, buffers and
 * completion entries. It is built in steps, any of which may fail, and {@link #close} undoes however many were made.
 * Only the control thread calls.
 */
public final class ConnectionResources {
    /** The connection's part in closing. The loop calls. */
    public interface CloseListener {
        /** Every completion of the connection has been seen. */
        void onDrained();

        /** Its queue pairs are gone. */
        void onQueuePairsGone();
    }

    private final LoopAllocator loopAllocator;
    private final LoopResources loopResources;
    private final Control control;
    private final long resourceId;
    private final int transferSlots;
    private final int transferRequests;
    private final Consumer<String> onFailure;
    private final ReceiveQueues receiveQueues;
    private final QueuePairs queuePairs;
    private final List<Runnable> reservations = new ArrayList<>();
    private final List<Runnable> beforeQueuePairsGo = new ArrayList<>();

    private SendBuffers sendBuffers;

    private boolean closing;

    /** {@code onFailure} is told why the device can no longer carry the connection. */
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
        // A bind, the READ and an invalidation.
        this.transferRequests = transferSlots * (device.readsThroughMemoryWindow() ? 3 : 1);
        this.onFailure = onFailure;
        this.loopResources =
                pd == null ? loopAllocator.acquire(device, onFailure) : loopAllocator.acquire(pd.on(device), onFailure);
        this.sendBuffers = loopResources.sendBuffers();
        this.receiveQueues = new ReceiveQueues(loopResources);
        this.queuePairs = new QueuePairs(loopResources, SendQueue.slots(transferRequests), resourceId, onFailure);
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

    /** Runs a task that adds resources on the control thread, or else {@code ifClosing}. Any thread may call. */
    public void executeUnlessClosing(Runnable task, Runnable ifClosing) {
        control.executeUnlessClosed(() -> (closing ? ifClosing : task).run(), ifClosing);
    }

    /** Runs {@code giveBack} once the queue pairs are gone. */
    public void hold(Runnable giveBack) {
        assert control.inControlThread();
        reservations.add(giveBack);
    }

    /**
     * Runs the task when the queue pairs have failed and drained. A bound memory window keeps one from being destroyed.
     */
    public void beforeQueuePairsGo(Runnable task) {
        assert control.inControlThread();
        beforeQueuePairsGo.add(task);
    }

    /** Sets completion entries aside for all {@link #transferSlots}. */
    public void reserveTransfers() {
        reserveCompletions(transferRequests);
    }

    private void reserveCompletions(int entries) {
        assert control.inControlThread();
        loopResources.reserveCompletions(entries);
        hold(() -> loopResources.releaseCompletions(entries));
    }

    /** The receive queues, by their index in the session. */
    public List<ReceiveQueue> receiveQueues() {
        return receiveQueues.framed();
    }

    /** Takes over the id, if it succeeds. */
    public QueuePair addRc(CmId id) {
        assert control.inControlThread();
        if (loopResources.pd().device().sharesReceiveQueues()) {
            return add(id, TYPE_RC, receiveQueues.share(Transport.RC, false).handle());
        }
        QueuePair queuePair = add(id, TYPE_RC, 0);
        receiveQueues.addPrivate(queuePair);
        return queuePair;
    }

    /** For a raw peer: buffers of its own in both directions. Takes over the id, if it succeeds. */
    public QueuePair addRaw(CmId id, int receiveBuffers, int bufferBytes) {
        assert control.inControlThread();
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
        QueuePair queuePair = queuePairs.add(id, TYPE_RC, 0, receiveBuffers);
        RawReceiveQueue queue = new RawReceiveQueue(loopResources, slab, receiveBuffers, bufferBytes);
        receiveQueues.setRaw(queue);
        loopResources.loop().execute(() -> queue.start(queuePair.handle()));
        reservations.add(() -> loopResources.loop().execute(queue::close));
        return queuePair;
    }

    /** The receive queue that {@link #addRaw} made. */
    public RawReceiveQueue rawQueue() {
        return receiveQueues.raw();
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
        assert control.inControlThread();
        VerbsDevice device = loopResources.pd().device();
        if (!device.supports(Feature.XRC)) {
            throw new UnsupportedFeatureException(
                    "the device " + device + " has no XRC. Use Transport.RC, which has the same fan-in.");
        }
        int[] numbers = new int[1 + inboxes.size()];
        for (int i = 0; i < numbers.length; i++) {
            numbers[i] = receiveQueues
                    .share(i == 0 ? Transport.XRC : inboxes.get(i - 1), true)
                    .number();
        }
        return numbers;
    }

    /** Takes over the id, if it succeeds. */
    public QueuePair addXrc(CmId id, boolean sending) {
        return add(id, sending ? TYPE_XRC_SEND : TYPE_XRC_RECEIVE, 0);
    }

    private QueuePair add(CmId id, int type, long srq) {
        return queuePairs.add(id, type, srq, ReceiveQueue.PRIVATE_BUFFERS);
    }

    /** Sets aside what the connection can always count on: its floors, a send buffer, and completion entries. */
    public void reserve(NegotiatedParams params) {
        assert control.inControlThread();
        reserveCompletions(SendQueue.UNBUFFERED_SLOTS);
        sendBuffers.addSender();
        reservations.add(() -> sendBuffers.removeSender());
        List<ReceiveQueue> queues = receiveQueues.framed();
        for (int queueIndex = 0; queueIndex < queues.size(); queueIndex++) {
            ReceiveQueue queue = queues.get(queueIndex);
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
        assert control.inControlThread();
        closing = true;
        queuePairs.quiesce(() -> onDrained(listener, done));
    }

    private void onDrained(CloseListener listener, Runnable done) {
        receiveQueues.stopPrivate();
        try {
            listener.onDrained();
        } finally {
            control.execute(() -> {
                beforeQueuePairsGo.forEach(Runnable::run);
                queuePairs.destroy(() -> {
                    listener.onQueuePairsGone();
                    control.execute(() -> giveBack(done));
                });
            });
        }
    }

    private void giveBack(Runnable done) {
        reservations.forEach(Runnable::run);
        receiveQueues.close(() -> loopAllocator.release(loopResources, onFailure, done));
    }

    /** Fails the queue pairs, unless {@link #close} has, and gives nothing back. */
    public void disconnect() {
        assert control.inControlThread();
        if (!closing) {
            queuePairs.disconnect();
        }
    }
}
