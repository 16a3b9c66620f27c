package io.verbflux.internal;

import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** What connections and servers do alike when they begin and end. */
final class Endings {
    private Endings() {}

    /** A {@code Mono} that completes with the callback, and forgets subscribers that cancel. */
    static Mono<Void> after(Consumer<Runnable> register) {
        Sinks.Empty<Void> sink = Sinks.empty();
        register.accept(sink::tryEmitEmpty);
        return sink.asMono();
    }

    /** Watches a future that others share, so cancelling must not reach it. */
    static Mono<Void> watch(CompletableFuture<?> future) {
        return Mono.fromFuture(future, true).then();
    }

    /** Begins a graceful end on subscription, and disposes on cancellation. */
    static Mono<Void> graceful(
            Runnable begin, Mono<Void> disposed, Supplier<@Nullable RuntimeException> failure, Disposable owner) {
        return Mono.defer(() -> {
            begin.run();
            return disposed.then(Mono.<Void>defer(() -> {
                        RuntimeException loss = failure.get();
                        return loss == null ? Mono.empty() : Mono.error(loss);
                    }))
                    .doOnCancel(owner::dispose);
        });
    }
}
