package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.stream.CloseProtocol;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Ends a connection: gracefully, at once, or because it was lost. It takes the connection from {@link
 * ConnectionState#DISCONNECTING} to {@link ConnectionState#RELEASED}, and tells those who wait for that.
 */
public final class ConnectionCloser implements ConnectionResources.CloseListener {
    private final Connection connection;
    private final ConnectionSetup setup;
    private final SessionDriver driver;
    private final HandlerState handler;
    private final Lifecycle lifecycle;
    private final Protocol session;
    private final RuntimeContext context;
    private final Loop loop;
    private final PeerTimeout timeout;
    private final List<Runnable> afterDisposal = new ArrayList<>();

    /** Why the loop has stopped sending, once it has. */
    private @Nullable Supplier<RuntimeException> cause;

    /** Whether that was not this end's doing. */
    private boolean wasLost;

    private @Nullable GracefulEnd gracefulEnd;

    ConnectionCloser(Connection connection, ConnectionSetup setup, SessionDriver driver, HandlerState handler) {
        this.connection = connection;
        this.setup = setup;
        this.driver = driver;
        this.handler = handler;
        lifecycle = connection.endpoint().lifecycle();
        session = driver.session();
        context = connection.endpoint().loopResources().context();
        loop = connection.endpoint().loopResources().loop();
        timeout = setup.peerTimeout();
    }

    // Any thread may call the methods from here to the next such comment.

    /** Sets whether a graceful end that the server or the peer begins waits for the handler. A raw one never does. */
    public void setHandlerWorking(boolean working) {
        handler.setWorking(working && !connection.isRaw());
        connection.wake();
    }

    /** Begins a graceful end for the application, which thereby says that its handler has nothing more to do. */
    public void close(Duration grace) {
        handler.ignore();
        closeAfterHandler(grace);
    }

    /** Begins a graceful end that also gives the handler the grace to finish. */
    void closeAfterHandler(Duration grace) {
        session.ending().prepareClose(this::closedByThisEnd);
        loop.execute(() -> beginGracefulEnd(grace));
    }

    private void beginGracefulEnd(Duration grace) {
        gracefulEnd().startGrace(grace);
        session.ending().close(this::closedByThisEnd, null);
        connection.wake();
    }

    /** Sends what was taken from publishers, drops unread input and ends. The peer sees an error with that text. */
    public void fail(String failure) {
        session.ending().stop(this::closedByThisEnd);
        handler.ignore();
        loop.execute(() -> session.ending().close(this::closedByThisEnd, failure));
    }

    private RuntimeException closedByThisEnd() {
        return connection.lost("this end closed it");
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
                connection.log().log(
                        PeerLog.Kind.UNFINISHED_HANDLER,
                        Level.WARNING,
                        "the end of the connection with " + connection.peerName()
                                + " has failed its handler, which leaves messages unread",
                        null);
            }
            setHandlerWorking(false);
            if (connection.isEnded() && !cutShort) {
                whenDisposed(this::awaitSubscriber);
            } else if (gracefulEnd == null || !gracefulEnd.hasGrace()) {
                beginGracefulEnd(Options.DEFAULT_GRACE);
            }
        });
    }

    private void awaitSubscriber() {
        if (session.holdsMessages()) {
            loop.timers().schedule(timeout.duration().toNanos(), () -> {
                if (session.messages().hasSubscriber()) {
                    awaitSubscriber();
                } else {
                    session.ending().discardInput(this::closedByThisEnd);
                }
            });
        }
    }

    /** Its runtime is closing, or has failed. */
    void abort() {
        dispose(Objects.requireNonNullElse(context.whyFailed(), "its runtime was closed"));
    }

    /** Ends the connection at once, and drops its unread messages. */
    public void dispose(String why) {
        Supplier<RuntimeException> reason = () -> connection.lost(why);
        lifecycle.reach(ConnectionState.DISCONNECTING);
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

    /** Runs the task on the loop, once the connection's verbs objects are gone. */
    public void whenDisposed(Runnable task) {
        loop.execute(() -> {
            if (isDisposed()) {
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

    // Only the loop calls the methods from here on.

    /** The failure of the connection's own graceful end, once that is over, or null if it succeeded. */
    public @Nullable RuntimeException closeFailure() {
        assert loop.inLoop();
        RuntimeException loss = lostMessages();
        if (loss == null
                && wasLost
                && setup.options().tls() != null
                && session.ending().isCutUnnoticed()) {
            // The device's acknowledgements and the disconnect can be forged.
            return endReason();
        }
        return loss != null ? loss : session.ending().interruptedWork();
    }

    /** The failure that it adds to its server's graceful end. A client that merely leaves adds none. */
    @Nullable
    RuntimeException lostMessages() {
        assert loop.inLoop();
        String runtimeFailure = context.whyFailed();
        if (runtimeFailure != null && !session.ending().isAgreed()) {
            return connection.lost(runtimeFailure);
        }
        RuntimeException stall = gracefulEnd == null ? null : gracefulEnd.failure();
        return stall != null ? stall : session.ending().closeFailure();
    }

    private GracefulEnd gracefulEnd() {
        if (gracefulEnd == null || gracefulEnd.isOver()) {
            gracefulEnd = new GracefulEnd(connection, session, handler, context.control(), loop.timers(), timeout);
        }
        return gracefulEnd;
    }

    RuntimeException endReason() {
        return cause != null ? cause.get() : connection.lost("its runtime was closed");
    }

    /** Takes the next step, after a pump of a session that is closing or drained. */
    void advanceEnd() {
        CloseProtocol ending = session.ending();
        if (ending.isAgreed() && cause == null) {
            lose("both ends closed it");
        } else if (isDisposed() && !session.holdsMessages()) {
            releaseBudget();
        }
        GracefulEnd current = cause == null && ending.isClosing() ? gracefulEnd() : gracefulEnd;
        if (current != null) {
            current.afterPump(isDisposed());
        }
        handler.afterPump();
    }

    /** Stops counting against the runtime's budget and the server's limit. The connection must be disposed. */
    void releaseBudget() {
        assert loop.inLoop();
        if (!lifecycle.hasReached(ConnectionState.RELEASED)) {
            reach(ConnectionState.RELEASED);
            session.leaveBudget();
            context.buffered().releaseStreams(setup.streams());
            setup.handshakeListener().onEmptied();
            handler.whenIdle(timeout.duration().toNanos(), setup.handshakeListener()::onFinished);
        }
    }

    /** The device gave up, or the peer fell silent. If this host's own link is down, that is the reason. */
    void loseContact(String why) {
        assert loop.inLoop();
        if (cause == null) {
            lose(Failures.ofLostContact(
                    why, connection.localAddress(), connection.negotiated().wire()));
        } else {
            lose(why.equals(QueuePair.FAILED_HERE) ? Failures.PEER_GONE : why); // ending flushes the queue pair
        }
    }

    /** As {@link #lose}, for a fault that an operator should hear of. */
    void warnAndLose(String why, @Nullable Throwable cause) {
        String line = "ending the connection with " + connection.peerName() + ": " + why;
        connection.log().log(PeerLog.Kind.BAD_INPUT, Level.WARNING, line, cause);
        lose(why);
    }

    void lose(String why) {
        assert loop.inLoop();
        Supplier<RuntimeException> reason = () -> connection.lost(why);
        wasLost |= cause == null;
        if (!why.equals(Failures.PEER_GONE)) {
            session.ending().onFailure(reason);
        }
        end(reason);
    }

    /** Stops sending. Frames that have already landed are still taken, and decide whether the end was graceful. */
    private void end(Supplier<RuntimeException> reason) {
        if (cause == null) {
            cause = reason;
            lifecycle.reach(ConnectionState.DISCONNECTING);
            driver.stop();
            setup.handshakeListener().onEnding();
            connection.endpoint().closeQueues(this);
        }
    }

    @Override
    public void onDrained() {
        assert loop.inLoop();
        Supplier<RuntimeException> reason = Objects.requireNonNull(cause);
        driver.finish(reason);
        setup.handshakeListener().onEnded(reason.get());
    }

    @Override
    public void onQueuePairsGone() {
        assert loop.inLoop();
        driver.dispose(this::endReason);
    }

    /** The runtime has failed, and the orderly end is stuck. Tells all who wait. */
    void abandon() {
        assert loop.inLoop();
        driver.abandon(this::endReason);
        onDisposed();
    }

    void onDisposed() {
        assert loop.inLoop();
        if (isDisposed()) {
            return;
        }
        reach(ConnectionState.DISPOSED);
        driver.closeCounters();
        advanceEnd();
        afterDisposal.forEach(Tasks::run);
        afterDisposal.clear();
    }

    /** Whether the loop has stopped sending. Another thread's {@link #dispose} changes the state before that. */
    boolean hasStopped() {
        return cause != null;
    }

    private boolean isDisposed() {
        return lifecycle.hasReached(ConnectionState.DISPOSED);
    }

    private void reach(ConnectionState next) {
        if (context.whyFailed() == null) {
            lifecycle.reach(next);
        } else {
            lifecycle.skipTo(next);
        }
    }
}
