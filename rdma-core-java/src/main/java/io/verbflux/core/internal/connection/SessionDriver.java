package io.verbflux.core.internal.connection;

import static io.verbflux.core.internal.protocol.FrameDescriptor.CONNECTION_ID_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.Tls;
import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.connection.raw.RawSession;
import io.verbflux.core.internal.counters.ConnectionCounters;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.rma.Grants;
import io.verbflux.core.internal.rma.SendArenas;
import io.verbflux.core.internal.rma.Transfers;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.Session;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import io.verbflux.core.internal.verbs.queue.Peer;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import io.verbflux.core.internal.verbs.queue.ReceiveQueue;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.util.function.Supplier;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Runs one session over real queues: it hands it the frames that land, and pumps it when it has work. Only the loop
 * calls, but for {@link #wake} and the plain getters.
 */
final class SessionDriver implements Peer {
    private final Connection connection;
    private final ConnectionSetup setup;
    private final Lifecycle lifecycle;
    private final LoopResources loopResources;
    private final Loop loop;
    private final ReceiveQueue[] receiveQueues;
    private final long connectionId;
    private final Actor actor = new Actor(this::pump);
    private final SendQueue sendQueue;
    private final SessionHost host;
    private final Protocol session;
    private final Grants grants;
    private final Transfers transfers;
    private final ConnectionCounters counters;
    private final IdleReclaimer reclaimer;
    private final Liveness liveness;

    private long frames;
    private long pumps;
    private boolean discardsFrames;

    SessionDriver(Connection connection, ConnectionSetup setup, HandlerState handler) {
        this.connection = connection;
        this.setup = setup;
        Endpoint endpoint = connection.endpoint();
        ConnectionResources resources = endpoint.connectionResources();
        lifecycle = endpoint.lifecycle();
        loopResources = endpoint.loopResources();
        loop = loopResources.loop();
        receiveQueues = setup.receiveQueues().toArray(ReceiveQueue[]::new);
        connectionId = setup.params().own().connectionId();
        RawHandshake.Outcome raw = setup.raw();
        sendQueue = new SendQueue(loopResources, resources.sendBuffers(), this);
        grants = new Grants(
                resources,
                sendQueue,
                raw != null ? "the connection is raw" : setup.params().xrc() ? "the connection is XRC" : null,
                endpoint.trust().makesUnscopedGrants(),
                raw == null && setup.params().announcesRevocations()
                        ? new Grants.Announcing(
                                this::sendControl,
                                setup.peerTimeout().duration().toNanos())
                        : null,
                () -> connection.closer().endReason());
        int leastDepth = raw == null && loopResources.pd().device().isIwarp() ? 1 : 0; // to confirm WRITEs
        transfers = new Transfers(
                resources,
                sendQueue,
                Math.max(leastDepth, connection.negotiated().initiatorDepth()),
                connection.peerName(),
                this::sendControl);
        SessionHost.Parts parts =
                new SessionHost.Parts(connection, setup, actor, sendQueue, transfers, grants, sendArenas(), handler);
        Tls tls = setup.options().tls();
        host = tls == null ? new SessionHost(parts) : new SecureHost(parts, tls);
        session = raw == null
                ? newSession()
                : new RawSession(
                        host,
                        lifecycle,
                        raw.queue(),
                        loopResources.buffers(),
                        loopResources.context().buffered(),
                        setup.params().maxMessageBytes());
        host.serve(session);
        counters = loopResources
                .context()
                .counters()
                .addConnection(
                        loop.timers(), connection.resourceId(), setup.attributes(connection.device()), this::sample);
        reclaimer = new IdleReclaimer(session, lifecycle, loop.timers(), this::wake);
        liveness = new Liveness(connection, this, sendQueue, counters, reclaimer, setup.peerTimeout());
    }

    private @Nullable ArenaPool sendArenas() {
        return setup.params().peerPulls()
                ? ArenaPool.forSending(
                        new SendArenas(grants), loopResources.context().buffered())
                : null;
    }

    private Session newSession() {
        return new Session(
                host,
                lifecycle,
                setup.params(),
                setup.receiveQueues().stream().map(ReceiveQueue::creditPool).toArray(CreditPool[]::new),
                loopResources.context().buffered(),
                loopResources.buffers(),
                setup.inboxes().stream()
                        .map(inbox -> inbox.newDispatcher(this::wake))
                        .toList());
    }

    private void sendControl(ControlFrame controlFrame, byte[] body) {
        session.sendControl(controlFrame, body);
    }

    private void sample(Sample sample) {
        session.sample(sample);
        transfers.sample(sample);
    }

    Protocol session() {
        return session;
    }

    SessionHost host() {
        return host;
    }

    Grants grants() {
        return grants;
    }

    Transfers transfers() {
        return transfers;
    }

    /** How many frames have arrived. */
    long frames() {
        return frames;
    }

    /** How often the session was pumped. */
    long pumps() {
        return pumps;
    }

    /** Starts to take frames. A raw queue that has already failed ends the connection inside this call. */
    void start() {
        assert loop.inLoop();
        loopResources.peers().add(this, setup.receivingQpNumber(), connectionId);
        liveness.start();
        RawHandshake.Outcome raw = setup.raw();
        if (raw != null) {
            raw.queue().listen(this, this::wake);
        }
    }

    void startSending(QueuePair queuePair) {
        sendQueue.open(queuePair);
        onSendProgress();
        wake();
    }

    void wake() {
        loop.schedule(actor);
    }

    private void pump() {
        try {
            session.pump();
        } catch (Throwable t) {
            onFault(t);
        } finally {
            sendQueue.endChain();
        }
        pumps++;
        reclaimer.afterPump();
        counters.touch();
        if (lifecycle.isClosingOrDrained()) {
            connection.closer().advanceEnd();
        }
    }

    @Override
    public void onFrame(ReceiveQueue queue, UnsafeBuffer memory, int offset, int length, boolean mayAnswer) {
        if (discardsFrames) {
            return;
        }
        try {
            int queueIndex = indexOf(queue);
            if (length < HEADER_BYTES
                    || queueIndex < 0
                    || memory.getLong(offset + CONNECTION_ID_OFFSET) != connectionId) {
                throw new ProtocolViolation("a frame of " + length + " bytes that is not for this connection");
            }
            host.holdWakes();
            long postedBefore = sendQueue.posted();
            host.onSend(memory, offset, length, queueIndex);
            // The peer may be waiting for just this, so it goes out ahead of the pump and all other bookkeeping.
            // So does a frame that answers have filled, or the two ends would take turns to work and to wait.
            if ((mayAnswer && session.sendShortAnswer()) || sendQueue.posted() != postedBefore) {
                host.flush();
            }
            frames++;
            transfers.onFrame(length);
        } catch (Throwable t) {
            onFault(t);
        } finally {
            host.releaseWakes();
        }
    }

    /** The session's state is in doubt, so it is given no more frames. What it already holds can still be taken. */
    private void onFault(Throwable fault) {
        discardsFrames = true;
        Tasks.awaitRoomAfter(fault);
        boolean peersFault = fault instanceof ProtocolViolation;
        String why = peersFault ? "the peer broke the protocol with " + fault.getMessage() : "it failed with " + fault;
        connection.closer().warnAndLose(why, peersFault ? null : fault);
    }

    private int indexOf(ReceiveQueue queue) {
        for (int queueIndex = 0; queueIndex < receiveQueues.length; queueIndex++) {
            if (receiveQueues[queueIndex] == queue) {
                return queueIndex;
            }
        }
        return -1;
    }

    @Override
    public boolean receivesFrom(ReceiveQueue queue) {
        return indexOf(queue) >= 0;
    }

    @Override
    public void onSendProgress() {
        grants.onProgress();
        transfers.onProgress();
        host.onCompletion();
    }

    @Override
    public void onCompletionError(int status) {
        assert loop.inLoop();
        VerbsDevice device = loopResources.pd().device();
        connection
                .closer()
                .loseContact(
                        connection.isRaw()
                                ? Failures.ofRawCompletion(status, device)
                                : Failures.ofCompletion(status, device));
        transfers.onProgress();
    }

    @Override
    public void onPostFailed(int errno) {
        loop.execute(() -> connection
                .closer()
                .lose(String.valueOf(Errors.of(errno, "post a request").getMessage())));
    }

    /** Sends nothing more. Frames that have already landed are still taken. */
    void stop() {
        assert loop.inLoop();
        sendQueue.close();
        liveness.stop();
        reclaimer.stop();
        grants.stopWaitingForPeer();
    }

    /** Every completion has been seen. Ends the session, and fails the transfers. */
    void finish(Supplier<RuntimeException> reason) {
        loopResources.peers().remove(setup.receivingQpNumber(), connectionId);
        pump();
        session.ending().finish(reason);
        transfers.fail(reason);
        wake();
    }

    /** The queue pairs are gone, so the device touches no buffer of this connection any more. */
    void dispose(Supplier<RuntimeException> reason) {
        sendQueue.dispose();
        host.close();
        session.closeReceiveQueues();
        transfers.dispose(reason);
        transfers.releasePulls();
    }

    /** Ends the session and the transfers without waiting for the device, as the runtime has failed. */
    void abandon(Supplier<RuntimeException> reason) {
        sendQueue.close();
        session.ending().finish(reason);
        transfers.dispose(reason);
        wake();
    }

    void closeCounters() {
        counters.close();
    }
}
