package io.verbflux.core.internal.connection;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TOKEN_OFFSET;

import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Device;
import io.verbflux.core.Encoder;
import io.verbflux.core.Negotiated;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.connection.raw.RawSession;
import io.verbflux.core.internal.counters.Probe;
import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.protocol.Lender;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.rma.Grants;
import io.verbflux.core.internal.rma.Operations;
import io.verbflux.core.internal.rma.Transfers;
import io.verbflux.core.internal.stream.Closure;
import io.verbflux.core.internal.stream.Ending;
import io.verbflux.core.internal.stream.MessageSource;
import io.verbflux.core.internal.stream.OutLane;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.Session;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.Addresses;
import io.verbflux.core.internal.verbs.queue.Domain;
import io.verbflux.core.internal.verbs.queue.Lease;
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
public final class Connection implements Peer, Lease.Tenant {
    private final Endpoint endpoint;
    private final Plan plan;
    private final Domain domain;
    private final Loop loop;
    private final BufferBudget budget;
    private final ReceiveQueue[] links;
    private final long token;
    private final Actor actor = new Actor(this::pump);
    private final SendQueue sendQueue;
    private final SessionHost host;
    private final Protocol session;
    private final OutLane ownLane;
    private final PeerTimeout timeout;
    private final Liveness liveness;
    private final HandlerState handler;
    private final Probe probe;
    private final Grants grants;
    private final Transfers transfers;
    private final Operations operations;
    private final List<Runnable> afterDisposal = new ArrayList<>();

    private volatile Negotiated negotiated;
    private volatile boolean ended;
    private @Nullable Supplier<RuntimeException> cause;
    private @Nullable GracefulEnd gracefulEnd;
    private boolean admitted;
    private boolean deaf;
    private boolean disposed;
    private boolean budgetReleased;

    Connection(Endpoint endpoint, Plan plan) {
        this.endpoint = endpoint;
        this.plan = plan;
        domain = endpoint.domain();
        loop = domain.loop();
        budget = domain.facilities().buffered();
        links = plan.receiveQueues().toArray(ReceiveQueue[]::new);
        token = plan.terms().own().token();
        RawHandshake.Outcome raw = plan.raw();
        negotiated = plan.negotiated(device().provider());
        sendQueue = new SendQueue(domain, endpoint.lease().sendBuffers(), this);
        grants = new Grants(
                endpoint.lease(),
                sendQueue,
                raw != null ? "the connection is raw" : plan.terms().xrc() ? "the connection is XRC" : null,
                endpoint.trust().makesUnscopedGrants(),
                this::endReason);
        transfers = new Transfers(endpoint.lease(), sendQueue, negotiated.initiatorDepth(), peerName());
        handler = new HandlerState(loop.timers());
        host = new SessionHost(this, plan, loop, actor, sendQueue, transfers, handler);
        operations = new Operations(transfers, domain.facilities(), negotiated.initiatorDepth());
        session = raw == null
                ? newSession()
                : new RawSession(host, raw.queue(), plan.terms().maxMessageBytes());
        ownLane = session.outLane(0);
        probe = domain.facilities().counters().newProbe(loop.timers(), id(), plan.attributes(device()), sample -> {
            session.sample(sample);
            transfers.sample(sample);
        });
        timeout = PeerTimeout.of(plan.options().peerTimeout());
        liveness = new Liveness(this, session, sendQueue, domain.peers(), probe, loop.timers(), timeout);
        domain.peers().add(this, plan.receivingQpNumber(), token);
        liveness.start();
        if (raw != null) {
            raw.queue().listen(this, this::wake);
        }
    }

    private Session newSession() {
        return new Session(
                host,
                plan.terms(),
                plan.receiveQueues().stream().map(ReceiveQueue::lender).toArray(Lender[]::new),
                budget,
                domain.chunks(),
                plan.inboxes().stream()
                        .map(inbox -> inbox.newOutlet(this::wake))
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
            negotiated = plan.negotiated(device().provider());
        }
    }

    void hello(byte[] clientToken) {
        session.hello(clientToken);
    }

    /** On a server: lets the client in. Returns false if the connection is already ending. */
    public boolean admit() {
        if (ended || !session.welcome(plan.directory())) {
            return false;
        }
        admitted = true;
        noteWire();
        plan.greeter().onAdmitted();
        return true;
    }

    /** Whether this is a server's end whose client has not been let in. */
    boolean holdsStranger() {
        return !admitted && !plan.terms().client();
    }

    /** Sets what subscribers to an inbox are told that this connection's messages came from. */
    public void setOrigin(Object origin) {
        host.setOrigin(origin);
    }

    // Any thread may call the methods from here to the next such comment.

    public long id() {
        return endpoint.id();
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
        return domain.pd().device();
    }

    public InetSocketAddress localAddress() {
        return plan.localAddress();
    }

    public InetSocketAddress remoteAddress() {
        return plan.remoteAddress();
    }

    public boolean isRaw() {
        return plan.raw() != null;
    }

    public byte[] peerPrivateData() {
        return plan.raw() == null ? new byte[0] : plan.raw().peerPrivateData().clone();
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

    /** The lane to the peer's {@code receive}, or with a name to that inbox. */
    public OutLane outLane(@Nullable String inbox) {
        return session.outLane(inbox == null ? 0 : host.laneOf(inbox));
    }

    public <T> boolean trySend(T value, Encoder<? super T> encoder) {
        boolean taken = ownLane.trySend(value, encoder);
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
        dispose(Objects.requireNonNullElse(domain.facilities().whyFailed(), "its runtime was closed"));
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
        return Addresses.text(plan.remoteAddress());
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
        String runtimeFailure = domain.facilities().whyFailed();
        if (runtimeFailure != null && !session.ending().isAgreed()) {
            return lost(runtimeFailure);
        }
        RuntimeException stall = gracefulEnd == null ? null : gracefulEnd.failure();
        return stall != null ? stall : session.ending().closeFailure();
    }

    private GracefulEnd gracefulEnd() {
        if (gracefulEnd == null || gracefulEnd.isOver()) {
            gracefulEnd =
                    new GracefulEnd(this, session, handler, domain.facilities().control(), loop.timers(), timeout);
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
        probe.touch();
        if (session.ending().hasBegun()) {
            advanceEnd();
        }
    }

    private void advanceEnd() {
        Closure ending = session.ending();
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
            budget.releaseLanes(plan.lanes());
            plan.greeter().onEmptied();
            handler.whenIdle(timeout.duration().toNanos(), plan.greeter()::onFinished);
        }
    }

    @Override
    public void onFrame(ReceiveQueue queue, UnsafeBuffer memory, int offset, int length, boolean mayAnswer) {
        if (deaf) {
            return;
        }
        try {
            int link = linkOf(queue);
            if (length < HEADER_BYTES || link < 0 || memory.getLong(offset + TOKEN_OFFSET) != token) {
                throw new ProtocolViolation("a frame of " + length + " bytes that is not for this connection");
            }
            host.holdWakes();
            session.onFrame(memory, offset, length, link);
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
        deaf = true;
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

    private int linkOf(ReceiveQueue queue) {
        for (int link = 0; link < links.length; link++) {
            if (links[link] == queue) {
                return link;
            }
        }
        return -1;
    }

    @Override
    public boolean receivesFrom(ReceiveQueue queue) {
        return linkOf(queue) >= 0;
    }

    @Override
    public void onSendProgress() {
        grants.onProgress();
        transfers.onProgress();
        host.onCompletion();
    }

    @Override
    public void onCompletionError(int status) {
        VerbsDevice device = domain.pd().device();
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
            plan.greeter().onEnding();
            endpoint.closeQueues(this);
        }
    }

    @Override
    public void onDrained() {
        Supplier<RuntimeException> reason = Objects.requireNonNull(cause);
        domain.peers().remove(plan.receivingQpNumber(), token);
        pump();
        session.ending().finish(reason);
        transfers.fail(reason);
        wake();
        plan.greeter().onEnded(reason.get());
    }

    @Override
    public void onQueuePairsGone() {
        sendQueue.dispose();
        session.closeLinks();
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
        probe.close();
        advanceEnd();
        afterDisposal.forEach(Tasks::run);
        afterDisposal.clear();
    }
}
