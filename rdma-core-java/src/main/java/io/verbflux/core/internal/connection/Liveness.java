package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.counters.Probe;
import io.verbflux.core.internal.loop.Timers;
import io.verbflux.core.internal.queue.SendQueue;
import io.verbflux.core.internal.session.Protocol;
import io.verbflux.core.internal.session.Watchdog;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Everything about a connection that depends on time. Only the loop calls. */
final class Liveness {
    private static final long MIN_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long MAX_CHECK_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int MIN_CHECKS = 8;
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
    private final Probe counters;
    private final String timeout;
    private final long timeoutNs;
    private final long checkNs;
    private final long checksToTimeout;
    private final Timers.Timer checkTimer;
    private final Timers.Timer idleTimer;
    private final Watchdog silence = new Watchdog();
    private final Watchdog closing = new Watchdog();

    /** A raw peer may hold up a SEND for ever, and need not allow the WRITE that a probe is. Its device alone judges. */
    private final boolean judgesSilence;

    /** Nothing was halfway at the last check, nor was there a pump since. A thousand idle sessions then stay untouched. */
    private boolean atRest;

    private int trimsLeft;
    private long frames;

    /** When the peer was last heard from. */
    private final Timers.Moment heard;

    private long checks;
    private int idleChecks;
    private boolean stopped;

    Liveness(
            Connection connection,
            Protocol session,
            SendQueue sendQueue,
            Probe counters,
            Timers timers,
            Duration peerTimeout) {
        this.connection = connection;
        this.session = session;
        this.sendQueue = sendQueue;
        this.counters = counters;
        judgesSilence = !connection.isRaw();
        timeout = "the peerTimeout of " + Options.text(peerTimeout);
        // The period divides the timeout, so that a stall is noticed at most one period late.
        timeoutNs = peerTimeout.toNanos();
        checkNs = Math.max(MIN_CHECK_NS, divideUp(timeoutNs, Math.max(MIN_CHECKS, divideUp(timeoutNs, MAX_CHECK_NS))));
        checksToTimeout = Math.max(2, divideUp(timeoutNs, checkNs));
        heard = timers.newMoment();
        checkTimer = timers.newTimer(this::check);
        idleTimer = timers.newTimer(this::checkIdle);
    }

    private static long divideUp(long dividend, long divisor) {
        return (dividend + divisor - 1) / divisor;
    }

    void start() {
        checkTimer.startAligned(checkNs);
    }

    void stop() {
        stopped = true;
        checkTimer.cancel();
        idleTimer.cancel();
    }

    void onFrame() {
        frames++;
        heard.mark();
    }

    void onCompletion() {
        heard.mark();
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
        checkTimer.startAligned(checkNs);
        checks++;
        if (sendQueue.completed() != sendQueue.posted()) {
            counters.touch(); // READs that the peer never answers cause no pump
        }
        int silentChecks = silence.check(judgesSilence, sendQueue.completed() + frames);
        if (!atRest && !checkDeadlines()) {
            return;
        }
        if (silentChecks >= checksToTimeout) {
            connection.lose("the peer has not answered for " + timeout + ". It is frozen, dead or unreachable");
        } else if (silentChecks >= checksToTimeout / 2 && session.isGreeted()) {
            sendQueue.probe();
        }
        if (silentChecks == checksToTimeout - 1) {
            // The silence began between two checks, so the last one need not wait its whole period.
            checkTimer.start(Math.max(MIN_CHECK_NS, Math.min(checkNs, timeoutNs - heard.elapsedNs())));
        }
        if (trimsLeft > 0 && checks % (TRIM_NS / checkNs) == 0) {
            trimsLeft--;
            session.trimIfUnused();
        }
    }

    /** Looks at all that may have stalled halfway. Returns false if that has ended the connection. */
    private boolean checkDeadlines() {
        boolean isAdmitted = session.isGreeted() && !connection.holdsStranger();
        int midMessageChecks = session.checkMidMessage();
        boolean isClosing = session.ending().isClosing();
        if (!isAdmitted && checks > checksToTimeout) {
            connection.lose(
                    session.isGreeted()
                            ? "the peer was not admitted within " + timeout
                            : "the peer did not finish its handshake within " + timeout);
        } else if (midMessageChecks >= checksToTimeout) {
            connection.lose("the peer left a message half sent for " + timeout);
        } else if (isClosing && closing.check(true, session.ending().closeProgress()) >= checksToTimeout) {
            connection.failClose("the graceful end made no progress for " + timeout
                    + ". The peer's subscriber is not taking messages");
        }
        atRest = isAdmitted && !isClosing && !session.holdsMessages();
        return !stopped;
    }
}
