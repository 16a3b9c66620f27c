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

    private final Connection connection;
    private final Protocol session;
    private final SendQueue sendQueue;
    private final Probe counters;
    private final String timeout;
    private final long checkNs;
    private final long checksToTimeout;
    private final Timers.Timer checkTimer;
    private final Timers.Timer idleTimer;
    private final Watchdog silence = new Watchdog();
    private final Watchdog closing = new Watchdog();
    private long frames;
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
        timeout = "the peerTimeout of " + Options.text(peerTimeout);
        // The period divides the timeout, so that silence is noticed at most one period late.
        long timeoutNs = peerTimeout.toNanos();
        checkNs = Math.max(MIN_CHECK_NS, divideUp(timeoutNs, Math.max(MIN_CHECKS, divideUp(timeoutNs, MAX_CHECK_NS))));
        checksToTimeout = Math.max(2, divideUp(timeoutNs, checkNs));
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
    }

    void afterPump() {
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
        // A raw peer may hold up a SEND for ever, and need not allow the WRITE that a probe is. Its device alone
        // judges.
        int silentChecks = silence.check(!connection.isRaw(), sendQueue.completed() + frames);
        if (!session.isGreeted() && checks > checksToTimeout) {
            connection.lose("the peer did not finish its handshake within " + timeout);
        } else if (connection.holdsStranger() && checks > checksToTimeout) {
            connection.lose("the peer was not admitted within " + timeout);
        } else if (silentChecks >= checksToTimeout) {
            connection.lose("the peer has not answered for " + timeout + ". It is frozen, dead or unreachable");
        } else if (session.checkMidMessage() >= checksToTimeout) {
            connection.lose("the peer left a message half sent for " + timeout);
        } else if (session.ending().isClosing()
                && closing.check(true, session.ending().closeProgress()) >= checksToTimeout) {
            connection.failClose("the graceful end made no progress for " + timeout
                    + ". The peer's subscriber is not taking messages");
        } else if (session.isGreeted() && silentChecks >= checksToTimeout / 2) {
            sendQueue.probe();
        }
        if (checks % (TRIM_NS / checkNs) == 0) {
            session.trimIfUnused();
        }
    }
}
