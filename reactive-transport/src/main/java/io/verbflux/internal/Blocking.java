package io.verbflux.internal;

import java.util.Objects;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The blocking forms of the calls that make something. */
public final class Blocking {
    private Blocking() {}

    /** Reactor makes the same check only after subscribing, which would leave something that nobody can dispose. */
    public static <T> T await(Mono<T> making, String method) {
        if (Schedulers.isInNonBlockingThread()) {
            throw new IllegalStateException(method + "Now() blocks, which the thread "
                    + Thread.currentThread().getName() + " must not. Subscribe to " + method + "() instead.");
        }
        return Objects.requireNonNull(making.block());
    }
}
