package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.stream.Protocol;

/** Ends a connection whose peer leaves its handshake or a long message half done, or holds memory that others need. Only the loop calls. */
final class PeerDeadlines {
    private final Connection connection;
    private final SessionDriver driver;
    private final PeerTimeout timeout;

    /** The count of pumps at which nothing was half done. Until the next pump, a check need not touch the session. */
    private long pumpsAtRest = -1;

    PeerDeadlines(Connection connection, SessionDriver driver, PeerTimeout timeout) {
        this.connection = connection;
        this.driver = driver;
        this.timeout = timeout;
    }

    /** {@code checks} counts the periodic checks since the connection was made. Returns false if it has now ended. */
    boolean check(long checks) {
        if (pumpsAtRest == driver.pumps()) {
            return true;
        }
        Protocol session = driver.session();
        boolean isAdmitted = session.isHelloDone() && !connection.isUnadmittedClient();
        int midMessageChecks = session.checkMidMessage();
        if (!isAdmitted && checks > timeout.checks()) {
            connection
                    .closer()
                    .lose(
                            session.isHelloDone()
                                    ? "the peer was not admitted within " + timeout
                                    : "the peer did not finish its handshake within " + timeout);
        } else if (midMessageChecks > timeout.checks()) {
            connection.closer().loseContact("the peer left a message half sent for " + timeout);
        } else if (session.checkHeldOutput() > timeout.checks()) {
            String why = "the peer has taken none of its messages for " + timeout
                    + ", while other connections waited for their memory."
                    + " Have it request them, or raise maxBufferedBytes at this end";
            connection.closer().warnAndLose(why, null);
        }
        pumpsAtRest = isAdmitted && session.isAtRest() ? driver.pumps() : -1;
        return !connection.isEnded();
    }
}
