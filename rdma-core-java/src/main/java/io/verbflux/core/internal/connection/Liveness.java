package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.counters.ConnectionCounters;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.stream.Watchdog;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import io.verbflux.core.internal.verbs.queue.Peers;
import io.verbflux.core.internal.verbs.queue.SendQueue;

/**
 * Checks a connection periodically: it probes the peer, and ends the connection if the peer stays silent. The same
 * timer runs the {@link PeerDeadlines} and the trimming of memory. Only the loop calls.
 */
final class Liveness {
    private final Connection connection;
    private final SessionDriver driver;
    private final SendQueue sendQueue;
    private final Peers peers;
    private final ConnectionCounters counters;
    private final IdleReclaimer reclaimer;
    private final PeerDeadlines deadlines;
    private final PeerTimeout timeout;
    private final Timers timers;
    private final Timers.Timer checkTimer;
    private final ProbeSchedule probes;
    private final Watchdog silence = new Watchdog();

    /**
     * False for a raw peer, which may hold up a SEND for ever and need not allow a probe. Only the device times it out.
     */
    private final boolean judgesSilence;

    /** For how many checks the peer has owed an answer, and until when it may. */
    private int unansweredChecks;

    private long deadlineNs;
    private long checks;

    Liveness(
            Connection connection,
            SessionDriver driver,
            SendQueue sendQueue,
            ConnectionCounters counters,
            IdleReclaimer reclaimer,
            PeerTimeout timeout) {
        this.connection = connection;
        this.driver = driver;
        this.sendQueue = sendQueue;
        this.counters = counters;
        this.reclaimer = reclaimer;
        this.timeout = timeout;
        LoopResources loopResources = connection.endpoint().loopResources();
        peers = loopResources.peers();
        deadlines = new PeerDeadlines(connection, driver, timeout);
        probes = new ProbeSchedule(timeout);
        judgesSilence = !connection.isRaw();
        timers = loopResources.loop().timers();
        checkTimer = timers.newTimer(this::check);
    }

    void start() {
        checkTimer.startAligned(timeout.checkNs());
    }

    void stop() {
        checkTimer.cancel();
    }

    private void check() {
        checkTimer.startAligned(timeout.checkNs());
        checks++;
        if (sendQueue.completed() != sendQueue.posted()) {
            counters.touch(); // READs that the peer never answers cause no pump
        }
        if (!deadlines.check(checks)) {
            return;
        }
        if (judgesSilence && driver.session().isHelloDone()) {
            checkSilence();
        }
        reclaimer.trimIfDue(checks, timeout.checkNs());
    }

    /** The timeout runs from when the peer was asked something. Its silence before that may only have been idleness. */
    private void checkSilence() {
        boolean hadTraffic = silence.check(true, sendQueue.completed() + driver.frames()) == 0;
        if (hadTraffic) {
            unansweredChecks = 0;
        }
        if (probes.isDue(hadTraffic, peers.count())) {
            sendQueue.probe();
        }
        if (sendQueue.isOpen() && sendQueue.completed() == sendQueue.posted()) {
            return;
        }
        long nowNs = timers.nowNs();
        if (unansweredChecks++ == 0) {
            deadlineNs = nowNs + timeout.duration().toNanos();
        } else if (unansweredChecks > timeout.checks() && deadlineNs - nowNs > 0) {
            checkTimer.start(deadlineNs - nowNs);
        } else if (unansweredChecks > timeout.checks()) {
            connection
                    .closer()
                    .loseContact("the peer has not answered for " + timeout + ". It is frozen, dead or unreachable");
        }
    }
}
