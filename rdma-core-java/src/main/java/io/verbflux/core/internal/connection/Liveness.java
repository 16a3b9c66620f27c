package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.counters.ConnectionCounters;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.stream.Protocol;
import io.verbflux.core.internal.stream.Watchdog;
import io.verbflux.core.internal.verbs.queue.Peers;
import io.verbflux.core.internal.verbs.queue.SendQueue;
import java.util.concurrent.TimeUnit;

/** Watches an open connection for a silent peer, and for credits and memory that it no longer needs. Only the loop calls. */
final class Liveness {
    /** A loop's connections are each probed less often the more they are, so that idling stays cheap. */
    private static final long PROBE_SPACING_NS = TimeUnit.MILLISECONDS.toNanos(5);

    private static final long IDLE_RETURN_NS = TimeUnit.MILLISECONDS.toNanos(10);

    /** A sender that stays busy is looked at less often, since a thousand such timers would slow the loop. */
    private static final long BUSY_RETURN_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final int QUICK_IDLE_CHECKS = 4;
    private static final long TRIM_NS = TimeUnit.SECONDS.toNanos(5);

    /** The first only finds that the memory was used. */
    private static final int TRIMS_TO_EMPTY = 2;

    private final Connection connection;
    private final Protocol session;
    private final SendQueue sendQueue;
    private final Peers peers;
    private final ConnectionCounters counters;
    private final PeerTimeout timeout;
    private final Timers.Timer checkTimer;
    private final Timers.Timer idleTimer;
    private final Watchdog silence = new Watchdog();

    /** A raw peer may hold up a SEND for ever, and need not allow the WRITE that a probe is. Its device alone judges. */
    private final boolean judgesSilence;

    /** Nothing was halfway at the last check, nor was there a pump since. A thousand idle sessions then stay untouched. */
    private boolean atRest;

    private int trimsLeft;
    private long frames;

    /** For how many checks the peer has owed an answer, and until when it may. */
    private int unansweredChecks;

    private long deadlineNs;
    private long probedAt;

    private long checks;
    private int idleChecks;
    private boolean stopped;

    Liveness(
            Connection connection,
            Protocol session,
            SendQueue sendQueue,
            Peers peers,
            ConnectionCounters counters,
            Timers timers,
            PeerTimeout timeout) {
        this.connection = connection;
        this.session = session;
        this.sendQueue = sendQueue;
        this.peers = peers;
        this.counters = counters;
        judgesSilence = !connection.isRaw();
        this.timeout = timeout;
        checkTimer = timers.newTimer(this::check);
        idleTimer = timers.newTimer(this::checkIdle);
    }

    void start() {
        checkTimer.startAligned(timeout.checkNs());
    }

    void stop() {
        stopped = true;
        checkTimer.cancel();
        idleTimer.cancel();
    }

    void onFrame() {
        frames++;
    }

    void afterPump() {
        atRest = false;
        trimsLeft = TRIMS_TO_EMPTY;
        if (idleTimer.isRunning() || stopped) {
            return;
        }
        idleChecks = session.isBorrowing() ? Math.min(idleChecks + 1, QUICK_IDLE_CHECKS + 1) : 0;
        if (idleChecks > 0) {
            idleTimer.startAligned(idleChecks > QUICK_IDLE_CHECKS ? BUSY_RETURN_NS : IDLE_RETURN_NS);
        }
    }

    private void checkIdle() {
        session.checkIdle();
        connection.wake();
    }

    private void check() {
        checkTimer.startAligned(timeout.checkNs());
        checks++;
        if (sendQueue.completed() != sendQueue.posted()) {
            counters.touch(); // READs that the peer never answers cause no pump
        }
        if (!atRest && !checkDeadlines()) {
            return;
        }
        if (judgesSilence && session.isHelloDone()) {
            checkSilence();
        }
        if (trimsLeft > 0 && checks % (TRIM_NS / timeout.checkNs()) == 0) {
            trimsLeft--;
            session.trimIfUnused();
        }
    }

    /** The timeout runs from when the peer was asked something. Its silence before that may only have been idleness. */
    private void checkSilence() {
        if (silence.check(true, sendQueue.completed() + frames) == 0) {
            unansweredChecks = 0;
        }
        long checksPerProbe = Math.min(timeout.checks() / 2, peers.count() * PROBE_SPACING_NS / timeout.checkNs());
        if (checks - probedAt >= checksPerProbe) {
            probedAt = checks;
            sendQueue.probe();
        }
        if (sendQueue.isOpen() && sendQueue.completed() == sendQueue.posted()) {
            return;
        }
        long nowNs = System.nanoTime();
        if (unansweredChecks++ == 0) {
            deadlineNs = nowNs + timeout.duration().toNanos();
        } else if (unansweredChecks > timeout.checks() && deadlineNs - nowNs > 0) {
            checkTimer.start(deadlineNs - nowNs);
        } else if (unansweredChecks > timeout.checks()) {
            connection.loseContact("the peer has not answered for " + timeout + ". It is frozen, dead or unreachable");
        }
    }

    /** Looks at all that may have stalled halfway. Returns false if that has ended the connection. */
    private boolean checkDeadlines() {
        boolean isAdmitted = session.isHelloDone() && !connection.isUnadmittedClient();
        int midMessageChecks = session.checkMidMessage();
        if (!isAdmitted && checks > timeout.checks()) {
            connection.lose(
                    session.isHelloDone()
                            ? "the peer was not admitted within " + timeout
                            : "the peer did not finish its handshake within " + timeout);
        } else if (midMessageChecks > timeout.checks()) {
            connection.lose("the peer left a message half sent for " + timeout);
        }
        atRest = isAdmitted && !session.holdsMessages();
        return !stopped;
    }
}
