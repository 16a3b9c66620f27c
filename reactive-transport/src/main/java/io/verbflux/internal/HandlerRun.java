package io.verbflux.internal;

import io.verbflux.RdmaConnection;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.connection.PeerLog;
import io.verbflux.core.internal.eventloop.Tasks;
import java.lang.System.Logger.Level;
import java.util.function.Function;
import java.util.function.Predicate;
import org.reactivestreams.Publisher;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * A server's handler on one connection. It is in the context of all that the handler's result subscribes to. It
 * outlives its connection, since the messages that arrived are still there for it to take. Any thread may call.
 */
final class HandlerRun extends BaseSubscriber<Void> {
    private final Connection connection;
    private final Context context = Context.of(HandlerRun.class, this);

    // Guarded by this.
    private int waitsForTheEnd;
    private boolean sendsWhileWaiting;
    private boolean done;

    private HandlerRun(Connection connection) {
        this.connection = connection;
    }

    static void start(
            Connection connection,
            RdmaConnection reactive,
            Function<? super RdmaConnection, ? extends Publisher<Void>> handler) {
        HandlerRun run = new HandlerRun(connection);
        try {
            Publisher<Void> result = handler.apply(reactive);
            boolean keepsOpen = Mono.never().equals(result) || Flux.never().equals(result);
            run.countWaits(keepsOpen ? 1 : 0);
            Flux.from(result).subscribe(run);
        } catch (Throwable t) {
            run.hookOnError(t);
        }
    }

    /** Wraps an end, so that a graceful end does not wait for a handler of those connections that waits for it. */
    static Mono<Void> awaiting(Mono<Void> end, Predicate<Connection> ends) {
        return Mono.deferContextual(context -> {
            HandlerRun run = context.getOrDefault(HandlerRun.class, null);
            return run == null || !ends.test(run.connection)
                    ? end
                    : end.doFirst(() -> run.countWaits(1)).doOnCancel(() -> run.countWaits(-1));
        });
    }

    private synchronized void countWaits(int change) {
        waitsForTheEnd += change;
        sendsWhileWaiting &= change == 0;
        if (!done) {
            connection.closer().setHandlerWorking(waitsForTheEnd == 0 || sendsWhileWaiting);
        }
    }

    /** A handler that starts a send is not merely waiting, as in {@code work.takeUntilOther(peer.onDispose())}. */
    static void onSend(ContextView context, Connection connection) {
        HandlerRun run = context.getOrDefault(HandlerRun.class, null);
        if (run != null && run.connection.equals(connection)) {
            run.noteSend();
        }
    }

    private synchronized void noteSend() {
        if (waitsForTheEnd > 0 && !sendsWhileWaiting) {
            sendsWhileWaiting = true;
            countWaits(0);
        }
    }

    /** Fails the handler that the context belongs to. Returns false if it belongs to none. */
    static boolean fail(ContextView context, Throwable failure) {
        HandlerRun run = context.getOrDefault(HandlerRun.class, null);
        if (run != null) {
            run.hookOnError(failure);
            run.cancel();
        }
        return run != null;
    }

    @Override
    public Context currentContext() {
        return context;
    }

    @Override
    protected void hookOnComplete() {
        if (finish()) {
            connection.closer().onHandlerDone(false);
        }
    }

    @Override
    protected void hookOnError(Throwable failure) {
        if (!finish()) {
            return;
        }
        Tasks.awaitRoomAfter(failure);
        // A peer that leaves is routine, and no fault of the handler's.
        boolean cutShort = failure instanceof ConnectionLostException && connection.isEnding();
        if (cutShort) {
            connection.closer().onHandlerDone(true);
        } else {
            connection.closer().fail("its handler failed; the server's log has the cause.");
        }
        connection.log().log(
                PeerLog.Kind.HANDLER_FAILURE,
                cutShort ? Level.DEBUG : Level.ERROR,
                "the handler for " + connection.peerName() + " failed",
                failure);
    }

    private synchronized boolean finish() {
        boolean first = !done;
        done = true;
        return first;
    }
}
