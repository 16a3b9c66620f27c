package io.verbflux.internal.call;

import io.verbflux.internal.Relay;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Operators;

/** How many of a call's values a {@link Relay} will have requested in the end. Any thread may call. */
final class DemandForecast {
    private final Relay relay;
    private final AtomicLong requested = new AtomicLong();
    private final AtomicLong total = new AtomicLong();

    private DemandForecast(Relay relay) {
        this.relay = relay;
    }

    /** Returns null if no relay is downstream of the subscriber. */
    static @Nullable DemandForecast of(CoreSubscriber<?> subscriber) {
        Relay relay = subscriber.currentContext().getOrDefault(Relay.class, null);
        return relay == null ? null : new DemandForecast(relay);
    }

    /** Call it on the requesting thread. */
    void onRequest(long count) {
        long requestedNow = requested.accumulateAndGet(count, Operators::addCap);
        long withheld = relay.withheldBehind(count);
        if (withheld > 0) {
            total.accumulateAndGet(Operators.addCap(requestedNow, withheld), Math::max);
        }
    }

    /** Or 0, if it has withheld nothing. */
    long total() {
        return total.get();
    }
}
