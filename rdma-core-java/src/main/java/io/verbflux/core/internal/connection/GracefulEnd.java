package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.stream.CloseProtocol;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.Watchdog;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the time of a connection's graceful end: the grace for what is still running, and the peer timeout for what
 * drains. It can outlast the connection, while a subscriber takes the messages that arrived or a handler finishes. Only
 * the loop calls, but for {@link #abort}.
 */
final class GracefulEnd implements Control.Activity {
    private final Connection connection;
    private final Protocol session;
    private final CloseProtocol ending;
    private final HandlerState handler;
    private final Control control;
    private final PeerTimeout timeout;
    private final Timers timers;
    private final Timers.Timer graceTimer;
    private final Timers.Timer checkTimer;
    private final Watchdog stall = new Watchdog();
    private final List<Runnable> afterwards = new ArrayList<>();

    /**
     * When each end last took a message. That renews its grace, as cancelling a send that answers messages would drop
     * the rest of them.
     */
    private final Timers.Moment lastTaken;

    private final Timers.Moment lastTakenByPeer;
    private long takenMessages;
    private long peerAnswers;
    private boolean inGrace;
    private @Nullable Duration grace;
    private long graceEndNs;
    private boolean disposing;
    private boolean over;
    private @Nullable Supplier<RuntimeException> failure;

    GracefulEnd(
            Connection connection,
            Protocol session,
            HandlerState handler,
            Control control,
            Timers timers,
            PeerTimeout timeout) {
        this.connection = connection;
        this.session = session;
        this.ending = session.ending();
        this.handler = handler;
        this.control = control;
        this.timeout = timeout;
        this.timers = timers;
        graceTimer = timers.newTimer(this::endGrace);
        checkTimer = timers.newTimer(this::check);
        lastTaken = timers.newMoment();
        lastTakenByPeer = timers.newMoment();
        checkTimer.startAligned(timeout.checkNs());
        // A closed runtime's timers do not run.
        control.executeUnlessClosed(() -> control.begin(this), this::abort);
    }

    boolean hasGrace() {
        return grace != null;
    }

    /** If it is called more than once, the grace that expires first holds. */
    void startGrace(Duration given) {
        long endNs = timers.nowNs() + given.toNanos();
        if (!over && (grace == null || endNs - graceEndNs < 0)) {
            grace = given;
            inGrace = true;
            graceEndNs = endNs;
            graceTimer.start(given.toNanos());
        }
    }

    /** The peer's grace is renewed only once this end has stopped sending, or the two could keep each other going. */
    private void endGrace() {
        Duration given = Objects.requireNonNull(grace);
        long ownNs = given.toNanos() - lastTaken.elapsedNs();
        long peersNs = ending.isSealed() ? given.toNanos() - lastTakenByPeer.elapsedNs() : 0;
        long nextNs = peersNs > 0 ? peersNs : Long.MAX_VALUE;
        inGrace = ownNs > 0 || peersNs > 0;
        if (peersNs <= 0) {
            ending.endPeersGrace();
        }
        if (ownNs > 0 || ending.isDraining()) {
            nextNs = Math.min(nextNs, ownNs > 0 ? ownNs : timeout.checkNs());
        } else {
            cut(given);
        }
        if (nextNs != Long.MAX_VALUE) {
            graceTimer.start(nextNs);
        }
    }

    private void cut(Duration given) {
        ending.endGrace(() -> connection.lost("its graceful end had only a grace of " + Options.text(given)
                + " for what was still running. Let that finish first, or give disposeGracefully a longer grace"));
        if (handler.isWorking()) {
            connection.log().log(
                    PeerLog.Kind.UNFINISHED_HANDLER,
                    Level.WARNING,
                    "the handler for " + connection.peerName() + " is not done after the grace of "
                            + Options.text(given) + ", and the graceful end goes on without it",
                    null);
        }
        handler.ignore();
        connection.wake();
    }

    private void check() {
        checkTimer.startAligned(timeout.checkNs());
        boolean waiting = connection.isEnded() ? ending.isDraining() : !(inGrace && ending.awaitsPublishers());
        if (stall.check(waiting, ending.closeProgress()) >= timeout.checks()) {
            giveUp("the graceful end made no progress for " + timeout + ". " + ending.describeStall());
        } else {
            ending.askForProgress();
            connection.wake();
        }
    }

    private void giveUp(String why) {
        if (!connection.isEnded()) {
            failure = () -> connection.lost(why);
        }
        connection.closer().dispose(why);
    }

    /** The runtime is closing. */
    @Override
    public void abort() {
        connection.closer().abort();
    }

    /** The connection is being disposed. That drops the messages for its subscriber, but not those for an inbox. */
    void onDispose(Supplier<RuntimeException> reason) {
        if (!over
                && failure == null
                && ending.isDraining()
                && session.messages().hasSubscriber()) {
            failure = reason;
        }
        disposing = true;
        checkTimer.cancel();
        graceTimer.cancel();
    }

    /** {@code disposed} says that the connection's verbs objects are gone. */
    void afterPump(boolean disposed) {
        if (over) {
            return;
        }
        if (takenMessages != ending.takenMessages()) {
            takenMessages = ending.takenMessages();
            lastTaken.mark();
        }
        if (peerAnswers != ending.peerAnswers()) {
            peerAnswers = ending.peerAnswers();
            lastTakenByPeer.mark();
        }
        // Without a grace, this end has only answered its peer's, and leaves its subscriber and handler alone.
        if (disposed && (disposing || grace == null || !(ending.isDraining() || handler.isWorking()))) {
            over = true;
            checkTimer.cancel();
            graceTimer.cancel();
            control.execute(() -> control.end(this));
            afterwards.forEach(Tasks::run);
            afterwards.clear();
        }
    }

    boolean isOver() {
        return over;
    }

    void whenOver(Runnable task) {
        afterwards.add(task);
    }

    @Nullable
    RuntimeException failure() {
        return failure != null ? failure.get() : null;
    }
}
