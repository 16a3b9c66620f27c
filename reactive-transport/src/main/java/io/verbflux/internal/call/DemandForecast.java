package io.verbflux.internal.call;

import io.verbflux.internal.Relay;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Operators;

/** How many of a call's values a {@link Relay} is likely to request in all. Any thread may call. */
final class DemandForecast {
    private final Relay relay;
    private final boolean isMadeInRequest;
    private final AtomicLong requested = new AtomicLong();
    private final AtomicLong total = new AtomicLong();

    /** If not, an operator in between prefetches, and its demand is all that there is. */
    private volatile boolean getsRelaysRequests;

    private DemandForecast(Relay relay) {
        this.relay = relay;
        this.isMadeInRequest = relay.runningRequest() != 0;
    }

    /** Returns null if no relay is downstream of the subscriber. */
    static @Nullable DemandForecast of(CoreSubscriber<?> subscriber) {
        Relay relay = subscriber.currentContext().getOrDefault(Relay.class, null);
        return relay == null ? null : new DemandForecast(relay);
    }

    /** Call it on the requesting thread. */
    void onRequest(long count) {
        long requestedNow = requested.accumulateAndGet(count, Operators::addCap);
        long running = relay.runningRequest();
        // The relay first requests one value. An operator may multiply that, or keep it until it has subscribed.
        boolean isRelaysFirst = count == requestedNow && (count == 1 || (running != 0 && !isMadeInRequest));
        if (count == running || isRelaysFirst) {
            getsRelaysRequests = true;
        }
        long withheld = getsRelaysRequests ? relay.withheld() : 0;
        if (withheld > 0) {
            total.accumulateAndGet(Operators.addCap(requestedNow, withheld), Math::max);
        }
    }

    /** Or 0, if it has withheld nothing. */
    long total() {
        return total.get();
    }
}
