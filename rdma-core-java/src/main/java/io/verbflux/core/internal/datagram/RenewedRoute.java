package io.verbflux.core.internal.datagram;

import io.verbflux.core.internal.eventloop.Timers;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The route of one send, looked up again whenever it is stale, so that a send that goes on finds a peer that has
 * restarted. It keeps the last answer while the peer gives none. Only the loop calls.
 */
final class RenewedRoute {
    private static final long CHECK_NS = Routes.LIFETIME_NS / 4;

    private final Routes routes;
    private final Function<Runnable, Routes.Route> find;
    private final Timers.Timer timer;
    private Routes.Route current;
    private Routes.@Nullable Route next;

    /** The route before the current one, and how many datagrams are still in flight on it. */
    private Routes.@Nullable Route previous;

    private int inFlightOnPrevious;
    private int inFlight;

    /** {@code find} is given what to run when the route has settled, which for the first is {@code onSettled}. */
    RenewedRoute(Routes routes, Timers timers, Function<Runnable, Routes.Route> find, Runnable onSettled) {
        this.routes = routes;
        this.find = find;
        this.timer = timers.newTimer(this::check);
        current = find.apply(onSettled);
        if (current.expires()) {
            timer.startAligned(CHECK_NS);
        }
    }

    Routes.Route current() {
        return current;
    }

    private void check() {
        timer.startAligned(CHECK_NS);
        if (next == null && previous == null && current.isStale()) {
            next = find.apply(this::takeNext);
            takeNext();
        }
    }

    private void takeNext() {
        Routes.Route answer = next;
        if (answer != null && answer.found != null) {
            next = null;
            previous = current;
            inFlightOnPrevious = inFlight;
            current = answer;
            releasePrevious();
        } else if (answer != null && answer.failure != null) {
            next = null;
            routes.release(answer);
        }
    }

    void onPosted() {
        inFlight++;
    }

    /** Datagrams complete in order. */
    void onSent() {
        inFlight--;
        if (previous != null) {
            inFlightOnPrevious--;
            releasePrevious();
        }
    }

    boolean isIdle() {
        return inFlight == 0;
    }

    private void releasePrevious() {
        if (previous != null && inFlightOnPrevious == 0) {
            routes.release(previous);
            previous = null;
        }
    }

    /** Looks nothing up any more. */
    void stop() {
        timer.cancel();
        if (next != null) {
            routes.release(next);
            next = null;
        }
    }

    /** It must be idle. */
    void release() {
        routes.release(current);
    }
}
