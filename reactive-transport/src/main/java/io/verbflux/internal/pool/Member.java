package io.verbflux.internal.pool;

import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.eventloop.Tasks;
import io.verbflux.internal.ReactiveConnection;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/** Keeps a connection to one server, with a jittered back-off between tries. Any thread may call. */
final class Member {
    private static final long FIRST_DELAY_MS = 20;
    private static final long LONGEST_DELAY_MS = 2000;

    /** A connection that lasts this long starts the back-off anew. */
    private static final long STABLE_NS = TimeUnit.SECONDS.toNanos(1);

    private final InetSocketAddress server;
    private final Function<InetSocketAddress, Mono<RdmaConnection>> connector;
    private final Links links;
    private final Runnable onFailure;
    private final Disposable.Swap running = Disposables.swap();

    private volatile @Nullable Link link;
    private volatile @Nullable Throwable failure;
    private volatile long delayMs = FIRST_DELAY_MS;

    Member(
            InetSocketAddress server,
            Function<InetSocketAddress, Mono<RdmaConnection>> connector,
            Links links,
            Runnable onFailure) {
        this.server = server;
        this.connector = connector;
        this.links = links;
        this.onFailure = onFailure;
    }

    void start() {
        running.update(Mono.defer(() -> connector.apply(server))
                .flatMap(this::use)
                .doOnError(this::noteFailure)
                .onErrorComplete()
                .then(Mono.defer(() -> Mono.delay(nextDelay())))
                .repeat()
                .subscribe());
    }

    private Mono<Void> use(RdmaConnection connection) {
        Link made = new Link(server, (ReactiveConnection) connection, links);
        failure = null;
        if (!links.add(made)) {
            connection.dispose();
            return Mono.empty();
        }
        link = made;
        if (running.isDisposed()) {
            made.retire();
        }
        long sinceNs = System.nanoTime();
        return made.watch().doOnTerminate(() -> {
            link = null;
            if (System.nanoTime() - sinceNs >= STABLE_NS) {
                delayMs = FIRST_DELAY_MS;
            }
        });
    }

    private void noteFailure(Throwable cause) {
        Tasks.LOG.log(Level.DEBUG, "a pool cannot connect to " + server, cause);
        failure = cause;
        onFailure.run();
    }

    private Duration nextDelay() {
        long mostMs = delayMs;
        delayMs = Math.min(2 * mostMs, LONGEST_DELAY_MS);
        return Duration.ofMillis(ThreadLocalRandom.current().nextLong(mostMs / 2, mostMs + 1));
    }

    /** Why its last try to connect failed, if it did. */
    @Nullable
    Throwable failure() {
        return failure;
    }

    /** Whether that failure takes more than time to mend, so that no call should wait for it. */
    boolean isHopeless() {
        Throwable last = failure;
        return last instanceof ConnectFailedException refusal
                ? refusal.reason() == ConnectFailedException.Reason.REFUSED
                        || refusal.reason() == ConnectFailedException.Reason.UNTRUSTED
                        || refusal.reason() == ConnectFailedException.Reason.INCOMPATIBLE
                : last instanceof IllegalStateException
                        || last instanceof IllegalArgumentException
                        || last instanceof UnsupportedFeatureException;
    }

    /** Its calls in flight go on. */
    void stop() {
        running.dispose();
        Link last = link;
        if (last != null) {
            last.retire();
        }
    }
}
