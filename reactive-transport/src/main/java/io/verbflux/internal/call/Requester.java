package io.verbflux.internal.call;

import io.verbflux.CallInfo.Kind;
import io.verbflux.RdmaCaller;
import io.verbflux.Route;
import io.verbflux.core.CallFailedException.Reason;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.multiplex.CallFailure;
import io.verbflux.core.internal.multiplex.Multiplexer;
import io.verbflux.core.internal.stream.Carriers;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes the calls of one connection, and keeps those that wait for room. Only its loop calls, unless a method says otherwise. */
public final class Requester implements RdmaCaller {
    /** How many calls may wait, for room on a connection or for a pool's servers. */
    public static final int MAX_WAITING_CALLS = 1 << 18;

    private final Connection connection;
    private final Set<OutgoingCall<?, ?>> waiting = new LinkedHashSet<>();

    /** Those whose request has turned out to be large. They hold up no other. */
    private final Set<OutgoingCall<?, ?>> waitingLarge = new LinkedHashSet<>();

    private @Nullable Multiplexer multiplexer;
    private Runnable onRefusing = () -> {};

    /** Whether a request's encoder is running. */
    private boolean isOpening;

    private final RouteKeys keys = new RouteKeys();

    /** Any thread may call, as for the methods up to {@link #start}. */
    public Requester(Connection connection) {
        this.connection = connection;
    }

    @Override
    public <Q, R> Mono<R> request(Route<Q, R> route, Q value) {
        Objects.requireNonNull(route, "route");
        Objects.requireNonNull(value, "value");
        return new Mono<>() {
            @Override
            public void subscribe(CoreSubscriber<? super R> subscriber) {
                new OutgoingCall<>(Requester.this, route, Kind.REQUEST, value, subscriber).subscribe();
            }
        };
    }

    @Override
    public <Q, R> Flux<R> stream(Route<Q, R> route, Q value) {
        Objects.requireNonNull(route, "route");
        Objects.requireNonNull(value, "value");
        return fluxOf(subscriber -> new OutgoingCall<>(this, route, Kind.STREAM, value, subscriber));
    }

    @Override
    public <Q, R> Flux<R> channel(Route<Q, R> route, Publisher<? extends Q> values) {
        Objects.requireNonNull(route, "route");
        Objects.requireNonNull(values, "values");
        return fluxOf(subscriber -> new OutgoingChannel<>(this, route, values, subscriber));
    }

    private static <R> Flux<R> fluxOf(Function<CoreSubscriber<? super R>, OutgoingCall<?, R>> newCall) {
        return new Flux<>() {
            @Override
            public void subscribe(CoreSubscriber<? super R> subscriber) {
                newCall.apply(subscriber).subscribe();
            }
        };
    }

    /** Has the loop tell that one listener, perhaps more than once, when the server takes no more calls here. */
    public void whenRefusing(Runnable listener) {
        execute(() -> {
            onRefusing = listener;
            Carriers carriers = connection.carriers();
            if (carriers != null
                    && carriers.arePossible()
                    && (connection.isEnding() || !multiplexer(carriers).mayOpen())) {
                listener.run();
            }
        });
    }

    /** Runs the task now if this is the loop and no encoder is calling, and else later. */
    void onLoop(Runnable task) {
        if (connection.inLoop() && !isOpening && (multiplexer == null || multiplexer.isOnLoop())) {
            task.run();
        } else {
            execute(task);
        }
    }

    void execute(Runnable task) {
        connection.execute(task);
    }

    String peerName() {
        return connection.peerName();
    }

    void start(OutgoingCall<?, ?> call) {
        Carriers carriers = connection.carriers();
        if (carriers == null || !carriers.arePossible() || !connection.isClient()) {
            call.failLater(Reason.NO_SUCH_ROUTE, whyNoRoutes(), null);
        } else if (connection.isEnding()
                || !carriers.isAccepting()
                || !multiplexer(carriers).mayOpen()) {
            failUnsent(call);
        } else if (!carriers.tryReserveFloors()) {
            call.failLater(
                    Reason.OVERLOADED,
                    "this end's maxBufferedBytes has no room for one more connection's calls. Raise it.",
                    null);
        } else if (waiting.isEmpty() && multiplexer(carriers).hasRoomToOpen(false)) {
            open(multiplexer(carriers), call, false);
        } else {
            await(waiting, call);
        }
    }

    private String whyNoRoutes() {
        if (connection.isRaw()) {
            return "a raw connection has no calls. Use send, or leave out raw.";
        }
        return connection.isClient()
                ? "the server takes no calls. It needs a later verbflux, at most 253 inboxes, and a maxMessageBytes of at least 16 at both ends."
                : "a client has no routes. Have it call the server with stream or channel.";
    }

    private static void failUnsent(OutgoingCall<?, ?> call) {
        call.failLater(Reason.NOT_SENT, OutgoingCall.NOT_TAKEN, null);
    }

    private void await(Set<OutgoingCall<?, ?>> queue, OutgoingCall<?, ?> call) {
        if (waiting.size() + waitingLarge.size() < MAX_WAITING_CALLS) {
            queue.add(call);
        } else {
            call.failLater(
                    Reason.OVERLOADED,
                    MAX_WAITING_CALLS + " calls already wait for room on this connection. Make fewer at once.",
                    null);
        }
    }

    private Multiplexer multiplexer(Carriers carriers) {
        if (multiplexer == null) {
            multiplexer = new Multiplexer(
                    carriers,
                    true,
                    Multiplexer.LEAST_MAX_STREAMS,
                    stream -> stream.reset(new CallFailure(Reason.NO_SUCH_ROUTE, 0, "").encode()),
                    this::onOpenable);
        }
        return multiplexer;
    }

    private void open(Multiplexer streams, OutgoingCall<?, ?> call, boolean askedForLarge) {
        isOpening = true;
        try {
            if (!call.tryOpen(streams, askedForLarge)) {
                await(waitingLarge, call);
            }
        } finally {
            isOpening = false;
        }
    }

    private void onOpenable() {
        Multiplexer streams = Objects.requireNonNull(multiplexer);
        openWaiting(streams, waitingLarge, true);
        openWaiting(streams, waiting, false);
        if (!streams.mayOpen()) {
            onRefusing.run();
        }
    }

    private void openWaiting(Multiplexer streams, Set<OutgoingCall<?, ?>> queue, boolean areLarge) {
        while (!queue.isEmpty() && (!streams.mayOpen() || streams.hasRoomToOpen(areLarge))) {
            OutgoingCall<?, ?> call = queue.iterator().next();
            queue.remove(call);
            if (streams.mayOpen()) {
                open(streams, call, areLarge);
            } else {
                failUnsent(call);
            }
        }
    }

    void forget(OutgoingCall<?, ?> call) {
        waiting.remove(call);
        waitingLarge.remove(call);
    }

    byte[] keyOf(Route<?, ?> route, Kind kind) {
        return keys.of(kind, route.name());
    }
}
