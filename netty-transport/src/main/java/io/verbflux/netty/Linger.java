package io.verbflux.netty;

import io.verbflux.core.internal.connection.Connection;
import io.verbflux.core.internal.eventloop.Timers;
import io.verbflux.core.internal.stream.MessageSink;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Ends the connection of a closed channel as a kernel ends a socket's: what was written goes out first, and input is dropped.
 * It waits for a peer that is slow to read, but not for one that goes on writing. Only the loop calls.
 */
final class Linger implements MessageSink {
    private static final int DEFAULT_SECONDS = 60;

    private final Connection connection;
    private boolean isEnding;

    private Linger(Connection connection) {
        this.connection = connection;
    }

    /** {@code seconds} is SO_LINGER. */
    static void start(Connection connection, int seconds, RdmaIoHandler handler) {
        Linger linger = new Linger(connection);
        if (seconds == 0 || connection.isEnded()) {
            linger.reset();
            return;
        }
        Timers.Timer limit = handler.loop
                .timers()
                .schedule(TimeUnit.SECONDS.toNanos(seconds < 0 ? DEFAULT_SECONDS : seconds), linger::endGracefully);
        handler.lingering.add(linger);
        connection.closer().whenDisposed(() -> {
            limit.cancel();
            handler.lingering.remove(linger);
            linger.reset();
        });
        connection.messages().attach(linger);
        connection.messages().onDemand();
        CompletableFuture<?> unused =
                connection.completeSending().whenComplete((sent, failure) -> linger.endGracefully());
    }

    /** From now on, the peer has only the {@code peerTimeout} between any two reads. */
    void endGracefully() {
        if (!isEnding) {
            isEnding = true;
            connection.messages().detach(this);
            connection.closer().close(Duration.ZERO);
        }
    }

    void reset() {
        isEnding = true;
        connection.closer().dispose("its channel was closed");
    }

    @Override
    public boolean isActive() {
        return true;
    }

    @Override
    public boolean hasDemand() {
        return true;
    }

    @Override
    public @Nullable Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
        endGracefully();
        return null;
    }

    @Override
    public void onEnd(@Nullable Throwable failure) {}
}
