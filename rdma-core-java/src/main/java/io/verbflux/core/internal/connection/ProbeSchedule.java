package io.verbflux.core.internal.connection;

import java.util.concurrent.TimeUnit;

/** Says at which of a connection's periodic checks its peer is probed. */
final class ProbeSchedule {
    /** The more connections a loop has, the less often each is probed, so that idling stays cheap. */
    private static final long SPACING_NS = TimeUnit.MILLISECONDS.toNanos(5);

    private final PeerTimeout timeout;
    private int checksSinceProbe;

    ProbeSchedule(PeerTimeout timeout) {
        this.timeout = timeout;
    }

    /** Call it once for each check. Traffic since the last one is as good as the answer to a probe. */
    boolean isDue(boolean hadTraffic, int connections) {
        checksSinceProbe = hadTraffic ? 1 : checksSinceProbe + 1;
        if (checksSinceProbe < Math.min(timeout.checks() / 2, connections * SPACING_NS / timeout.checkNs())) {
            return false;
        }
        checksSinceProbe = 0;
        return true;
    }
}
