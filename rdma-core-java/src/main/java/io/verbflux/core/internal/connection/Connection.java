package io.verbflux.core.internal.connection;

import static io.verbflux.core.internal.protocol.FrameDescriptor.CONNECTION_ID_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Device;
import io.verbflux.core.Encoder;
import io.verbflux.core.Negotiated;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.connection.raw.RawSession;
import io.verbflux.core.internal.counters.ConnectionCounters;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.rma.Grants;
import io.verbflux.core.internal.rma.Operations;
import io.verbflux.core.internal.rma.Transfers;
import io.verbflux.core.internal.stream.CloseProtocol;
import io.verbflux.core.internal.stream.Ending;
import io.verbflux.core.internal.stream.MessageSource;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.SendStream;
import io.verbflux.core.internal.stream.Session;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import io.verbflux.core.internal.verbs.queue.Peer;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import io.verbflux.core.internal.verbs.queue.ReceiveQueue;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** Drives one session on a loop, over real queues. The loop calls, unless a method says otherwise. */
public final class Connection implements Peer, ConnectionResources.CloseListener {
    private final Endpoint endpoint;
    private final ConnectionSetup setup;
    private final LoopResources loopResources;
    private final Loop loop;
    private final BufferBudget budget;
    private final ReceiveQueue[] receiveQueues;
    private final long connectionId;
    private final Actor actor = new Actor(this::pump);
    private final SendQueue sendQueue;
    private final SessionHost host;
    private final Protocol session;
    private final SendStream ownStream;
    private final PeerTimeout timeout;
    private final Liveness liveness;
    private final HandlerState handler;
    private final ConnectionCounters counters;
    private final Grants grants;
    private final Transfers transfers;
    private final Operations operations;
    private final List<Runnable> afterDisposal = new ArrayList<>();

    private volatile Negotiated negotiated;
    private volatile boolean ended;
    private @Nullable Supplier<RuntimeException> cause;
    private @Nullable GracefulEnd gracefulEnd;
    private boolean admitted;
    private boolean discardsFrames;
    private boolean disposed;
    private boolean budgetReleased;

    Connection(Endpoint endpoint, ConnectionSetup setup) {
        this.endpoint = endpoint;
        this.setup = setup;
        loopResources = endpoint.loopResources();
        loop = loopResources.loop();
        budget = loopResources.context().buffered();
        receiveQueues = setup.receiveQueues().toArray(ReceiveQueue[]::new);
        connectionId = setup.params().own().connectionId();
        RawHandshake.Outcome raw = setup.raw();
        negotiated = setup.negotiated(device().provider());
        sendQueue = new SendQueue(loopResources, endpoint.connectionResources().sendBuffers(), this);
        grants = new Grants(
                endpoint.connectionResources(),
                sendQueue,
                raw != null ? "the connection is raw" : setup.params().xrc() ? "the connection is XRC" : null,
                endpoint.trust().makesUnscopedGrants(),
                this::endReason);
        transfers = new Transfers(endpoint.connectionResources(), sendQueue, negotiated.initiatorDepth(), peerName());
        handler = new HandlerState(loop.timers());
        host = new SessionHost(this, setup, loop, actor, sendQueue, transfers, handler);
        operations = new Operations(transfers, loopResources.context(), negotiated.initiatorDepth());
        session = raw == null
                ? newSession()
                : new RawSession(host, raw.queue(), setup.params().maxMessageBytes());
        ownStream = session.sendStream(0);
        counters = loopResources
                .context()
                .counters()
                .addConnection(loop.timers(), resourceId(), setup.attributes(device()), sample -> {
                    session.sample(sample);
                    transfers.sample(sample);
                });
        timeout = PeerTimeout.of(setup.options().peerTimeout());
        liveness = new Liveness(this, session, sendQueue, loopResources.peers(), counters, loop.timers(), timeout);
        loopResources.peers().add(this, setup.receivingQpNumber(), connectionId);
        liveness.start();
        if (raw != null) {
            raw.queue().listen(this, this::wake);
        }
    }

    private Session newSession() {
        return new Session(
                host,
                setup.params(),
                setup.receiveQueues().stream().map(ReceiveQueue::creditPool).toArray(CreditPool[]::new),
                budget,
                loopResources.chunks(),
                setup.inboxes().stream()
                        .map(inbox -> inbox.newDispatcher(this::wake))
                        .toList());
    }

    void startSending(QueuePair queuePair) {
        noteWire();
        sendQueue.open(queuePair);
        onSendProgress();
        wake();
    }

    /** A server learns of the wire from its client's last word, after the connection was made. */
    private void noteWire() {
        if (cause == null) {
            negotiated = setup.negotiated(device().provider());
        }
    }

    void hello(byte[] clientToken) {
        session.hello(clientToken);
    }

    /** On a server: lets the client in. Returns false if the connection is already ending. */
    public boolean admit() {
        if (ended || !session.welcome(setup.inboxTable())) {
            return false;
        }
        admitted = true;
        noteWire();
        setup.handshakeListener().onAdmitted();
        return true;
    }

    /** Whether this is a server's end whose client has not been let in. */
    boolean isUnadmittedClient() {
        return !admitted && !setup.params().client();
    }

    /** Sets what subscribers to an inbox are told that this connection's messages came from. */
    public void setOrigin(Object origin) {
        host.setOrigin(origin);
    }

    // Any thread may call the methods from here to the next such comment.

    public long resourceId() {
        return endpoint.resourceId();
    }

    /** For what its peer can cause. */
    public PeerLog log() {
        return endpoint.log();
    }

    Endpoint endpoint() {
        return endpoint;
    }

    public Negotiated negotiated() {
        return negotiated;
    }

    public Device device() {
        return loopResources.pd().device();
    }

    public InetSocketAddress localAddress() {
        return setup.localAddress();
    }

    public InetSocketAddress remoteAddress() {
        return setup.remoteAddress();
    }

    public boolean isRaw() {
        return setup.raw() != null;
    }

    public byte[] peerPrivateData() {
        return setup.raw() == null ? new byte[0] : setup.raw().peerPrivateData().clone();
    }

    public MessageSource messages() {
        return session.messages();
    }

    public Grants grants() {
        return grants;
    }

    public Operations operations() {
        return operations;
    }

    /** The stream to the peer's {@code receive}, or with a name to that inbox. */
    public SendStream sendStream(@Nullable String inbox) {
        return session.sendStream(inbox == null ? 0 : host.streamOf(inbox));
    }

    public <T> boolean trySend(T value, Encoder<? super T> encoder) {
        boolean taken = ownStream.trySend(value, encoder);
        if (!taken && session.ending().isHalfClosed()) {
            throw Ending.sendAfterEnd();
        }
        return taken;
    }

    public CompletableFuture<@Nullable Void> completeSending() {
        return session.ending().completeSending();
    }

    /** Whether a graceful end that the server or the peer begins has the handler to wait for. A raw one never has. */
    public void setHandlerWorking(boolean working) {
        handler.setWorking(working && !isRaw());
        wake();
    }

    /** Begins a graceful end for the application, which thereby says that its handler has nothing more to do. */
    public void close(Duration grace) {
        handler.ignore();
        closeAfterHandler(grace);
    }

    /** Begins a graceful end, in which the handler has the grace too. */
    void closeAfterHandler(Duration grace) {
        session.ending().prepareClose(this::closedByThisEnd);
        loop.execute(() -> beginGracefulEnd(grace));
    }

    private void beginGracefulEnd(Duration grace) {
        gracefulEnd().startGrace(grace);
        session.ending().close(this::closedByThisEnd, null);
        wake();
    }

    /** Sends what was taken from publishers, drops unread input and ends. The peer sees an error with that text. */
    public void fail(String failure) {
        session.ending().stop(this::closedByThisEnd);
        handler.ignore();
        loop.execute(() -> session.ending().close(this::closedByThisEnd, failure));
    }

    private RuntimeException closedByThisEnd() {
        return lost("this end closed it");
    }

    /**
     * Its handler is done. If that is only because the connection has ended, the messages that arrived are kept for
     * as long as a subscriber takes them, and for the peer timeout without one.
     *
     * @param cutShort whether the connection's ending has failed the handler
     */
    public void onHandlerDone(boolean cutShort) {
        loop.execute(() -> {
            session.ending().onHandlerDone(!cutShort);
            if (cutShort && !session.messages().hasSubscriber() && session.holdsMessages()) {
                log().log(
                                PeerLog.Kind.UNFINISHED_HANDLER,
                                Level.WARNING,
                                "the end of the connection with " + peerName()
                                        + " has failed its handler, which leaves messages unread",
                                null);
            }
            setHandlerWorking(false);
            if (ended && !cutShort) {
                whenDisposed(this::awaitTaker);
            } else if (gracefulEnd == null || !gracefulEnd.hasGrace()) {
                beginGracefulEnd(Options.DEFAULT_GRACE);
            }
        });
    }

    private void awaitTaker() {
        if (session.holdsMessages()) {
            loop.timers().schedule(timeout.duration().toNanos(), () -> {
                if (session.messages().hasSubscriber()) {
                    awaitTaker();
                } else {
                    session.ending().discardInput(this::closedByThisEnd);
                }
            });
        }
    }

    /** Its runtime is closing, or has failed. */
    void abort() {
        dispose(Objects.requireNonNullElse(loopResources.context().whyFailed(), "its runtime was closed"));
    }

    /** Ends the connection at once, and drops its unread messages. */
    public void dispose(String why) {
        Supplier<RuntimeException> reason = () -> lost(why);
        ended = true;
        session.ending().stop(reason);
        handler.ignore();
        loop.execute(() -> {
            if (gracefulEnd != null) {
                gracefulEnd.onDispose(reason);
            }
            session.ending().discardInput(reason);
            end(reason);
        });
    }

    public boolean isEnded() {
        return ended;
    }

    /** Whether it has ended, or either end has begun to close it. */
    public boolean isEnding() {
        return ended || session.ending().hasBegun();
    }

    /** Runs the task on the loop, once the connection's verbs objects are gone. */
    public void whenDisposed(Runnable task) {
        loop.execute(() -> {
            if (disposed) {
                task.run();
            } else {
                afterDisposal.add(task);
            }
        });
    }

    /** Runs the task on the loop, once the graceful end that this thread has begun is over. */
    public void whenClosed(Runnable task) {
        whenDisposed(() -> {
            if (gracefulEnd == null || gracefulEnd.isOver()) {
                task.run();
            } else {
                gracefulEnd.whenOver(task);
            }
        });
    }

    void wake() {
        loop.schedule(actor);
    }

    /** Runs the task on the loop. */
    public void execute(Runnable task) {
        loop.execute(task);
    }

    public String peerName() {
        return Addresses.text(setup.remoteAddress());
    }

    ConnectionLostException lost(String why) {
        return new ConnectionLostException("the connection with " + peerName() + " has ended: " + why + ".");
    }

    // Only the loop calls the methods from here on.

    /** What its own graceful end fails with, once that is over. */
    public @Nullable RuntimeException closeFailure() {
        RuntimeException loss = lostMessages();
        return loss != null ? loss : session.ending().interruptedWork();
    }

    /** What its server's graceful end fails with. A client that merely leaves is no failure of that. */
    @Nullable
    RuntimeException lostMessages() {
        String runtimeFailure = loopResources.context().whyFailed();
        if (runtimeFailure != null && !session.ending().isAgreed()) {
            return lost(runtimeFailure);
        }
        RuntimeException stall = gracefulEnd == null ? null : gracefulEnd.failure();
        return stall != null ? stall : session.ending().closeFailure();
    }

    private GracefulEnd gracefulEnd() {
        if (gracefulEnd == null || gracefulEnd.isOver()) {
            gracefulEnd = new GracefulEnd(
                    this, session, handler, loopResources.context().control(), loop.timers(), timeout);
        }
        return gracefulEnd;
    }

    private RuntimeException endReason() {
        return cause != null ? cause.get() : lost("its runtime was closed");
    }

    private void pump() {
        try {
            session.pump();
        } catch (Throwable t) {
            onFault(t);
        } finally {
            sendQueue.endChain();
        }
        liveness.afterPump();
        counters.touch();
        if (session.ending().hasBegun()) {
            advanceEnd();
        }
    }

    private void advanceEnd() {
        CloseProtocol ending = session.ending();
        if (ending.isAgreed() && cause == null) {
            lose("both ends closed it");
        } else if (disposed && !session.holdsMessages()) {
            releaseBudget();
        }
        GracefulEnd current = cause == null && ending.isClosing() ? gracefulEnd() : gracefulEnd;
        if (current != null) {
            current.afterPump(disposed);
        }
        handler.afterPump();
    }

    /** Stops counting against the runtime's budget and the server's limit. The connection must be disposed. */
    void releaseBudget() {
        if (!budgetReleased) {
            budgetReleased = true;
            session.leaveBudget();
            budget.releaseStreams(setup.streams());
            setup.handshakeListener().onEmptied();
            handler.whenIdle(timeout.duration().toNanos(), setup.handshakeListener()::onFinished);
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
            session.onFrame(memory, offset, length, queueIndex);
            // The peer may be waiting for just this, so it goes out ahead of the pump and all other bookkeeping.
            if (mayAnswer && session.sendShortAnswer()) {
                sendQueue.endChain();
                loop.requests().flush();
            }
            liveness.onFrame();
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
        log().log(
                        PeerLog.Kind.BAD_INPUT,
                        Level.WARNING,
                        "ending the connection with " + peerName() + ": " + why,
                        peersFault ? null : fault);
        lose(why);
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
        VerbsDevice device = loopResources.pd().device();
        loseContact(isRaw() ? Failures.ofRawCompletion(status, device) : Failures.ofCompletion(status, device));
        transfers.onProgress();
    }

    @Override
    public void onPostFailed(int errno) {
        loop.execute(
                () -> lose(String.valueOf(Errors.of(errno, "post a request").getMessage())));
    }

    /** The device gave up, or the peer fell silent. If this host's own link is down, that is the reason. */
    void loseContact(String why) {
        if (cause == null) {
            lose(Failures.ofLostContact(why, localAddress(), negotiated.wire()));
        } else {
            lose(why.equals(QueuePair.FAILED_HERE) ? Failures.PEER_GONE : why); // ending flushes the queue pair
        }
    }

    void lose(String why) {
        Supplier<RuntimeException> reason = () -> lost(why);
        if (!why.equals(Failures.PEER_GONE)) {
            session.ending().onFailure(reason);
        }
        end(reason);
    }

    /** Stops sending. Frames that have already landed are still taken, and only then is the end judged. */
    private void end(Supplier<RuntimeException> reason) {
        if (cause == null) {
            cause = reason;
            ended = true;
            sendQueue.close();
            liveness.stop();
            setup.handshakeListener().onEnding();
            endpoint.closeQueues(this);
        }
    }

    @Override
    public void onDrained() {
        Supplier<RuntimeException> reason = Objects.requireNonNull(cause);
        loopResources.peers().remove(setup.receivingQpNumber(), connectionId);
        pump();
        session.ending().finish(reason);
        transfers.fail(reason);
        wake();
        setup.handshakeListener().onEnded(reason.get());
    }

    @Override
    public void onQueuePairsGone() {
        sendQueue.dispose();
        session.closeReceiveQueues();
        transfers.dispose(this::endReason);
    }

    /** The runtime has failed, and the orderly end is stuck. Tells all who wait. */
    void abandon() {
        sendQueue.close();
        session.ending().finish(this::endReason);
        transfers.dispose(this::endReason);
        wake();
        onDisposed();
    }

    void onDisposed() {
        if (disposed) {
            return;
        }
        disposed = true;
        counters.close();
        advanceEnd();
        afterDisposal.forEach(Tasks::run);
        afterDisposal.clear();
    }
}
