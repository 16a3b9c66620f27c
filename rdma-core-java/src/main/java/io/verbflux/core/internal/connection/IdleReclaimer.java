package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.stream.Protocol;
import java.util.concurrent.TimeUnit;

/** Gives back the credits and the memory that a connection has stopped using. Only the loop calls. */
final class IdleReclaimer {
    private static final long IDLE_RETURN_NS = TimeUnit.MILLISECONDS.toNanos(10);

    /** A sender that stays busy is looked at less often, since a thousand such timers would slow the loop. */
    private static final long BUSY_RETURN_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final int QUICK_IDLE_CHECKS = 4;
    private static final long TRIM_NS = TimeUnit.SECONDS.toNanos(5);

    /** The first trim after a pump only finds that the memory was used. The second frees it. */
    private static final int TRIMS_TO_EMPTY = 2;

    private final Protocol session;
    private final Lifecycle lifecycle;
    private final Runnable wake;
    private final Timers.Timer idleTimer;
    private int idleChecks;
    private int trimsLeft;

    IdleReclaimer(Protocol session, Lifecycle lifecycle, Timers timers, Runnable wake) {
        this.session = session;
        this.lifecycle = lifecycle;
        this.wake = wake;
        idleTimer = timers.newTimer(this::checkIdle);
    }

    void afterPump() {
        trimsLeft = TRIMS_TO_EMPTY;
        if (idleTimer.isRunning() || lifecycle.hasReached(ConnectionState.DISCONNECTING)) {
            return;
        }
        idleChecks = session.isBorrowing() ? Math.min(idleChecks + 1, QUICK_IDLE_CHECKS + 1) : 0;
        if (idleChecks > 0) {
            idleTimer.startAligned(idleChecks > QUICK_IDLE_CHECKS ? BUSY_RETURN_NS : IDLE_RETURN_NS);
        }
    }

    private void checkIdle() {
        if (session.isBorrowing()) {
            session.checkIdle();
            wake.run();
        }
    }

    /** Call it with each periodic check of the connection, so that trimming needs no timer of its own. */
    void trimIfDue(long checks, long checkNs) {
        if (trimsLeft > 0 && checks % (TRIM_NS / checkNs) == 0) {
            trimsLeft = session.trimIfUnused() ? trimsLeft : trimsLeft - 1;
        }
    }

    void stop() {
        idleTimer.cancel();
    }
}
