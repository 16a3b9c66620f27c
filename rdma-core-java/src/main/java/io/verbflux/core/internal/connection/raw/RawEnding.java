package io.verbflux.core.internal.connection.raw;

import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.stream.CloseProtocol;
import io.verbflux.core.internal.stream.DirectDispatcher;
import io.verbflux.core.internal.stream.Host;
import io.verbflux.core.internal.stream.SendStream;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How a raw connection ends. A plain verbs program has no closing handshake, only the disconnect, so this end
 * disconnects once the peer's device holds all its messages, and takes the peer's disconnect for the end of the stream.
 */
final class RawEnding implements CloseProtocol {
    private final Host host;
    private final Lifecycle lifecycle;
    private final RawInput input;
    private final SendStream output;
    private final DirectDispatcher ownDispatcher;

    private boolean sendWasTold;

    /** What went wrong, other than a disconnect. */
    private @Nullable Supplier<RuntimeException> failure;

    /** Why messages that were taken did not reach the peer. */
    private @Nullable Supplier<RuntimeException> loss;

    RawEnding(Host host, Lifecycle lifecycle, RawInput input, SendStream output, DirectDispatcher ownDispatcher) {
        this.host = host;
        this.lifecycle = lifecycle;
        this.input = input;
        this.output = output;
        this.ownDispatcher = ownDispatcher;
    }

    @Override
    public boolean isHalfClosed() {
        return false;
    }

    @Override
    public CompletableFuture<@Nullable Void> completeSending() {
        throw new IllegalStateException("a raw connection cannot end in one direction alone. Use disposeGracefully(),"
                + " or send a last message that the peer knows.");
    }

    @Override
    public void stop(Supplier<RuntimeException> reason) {
        output.sends().seal(reason);
        input.mute();
    }

    /** A plain verbs program cannot be asked to finish, or told that a stream was cut, so there is no grace. */
    @Override
    public void prepareClose(Supplier<RuntimeException> reason) {
        stop(reason);
    }

    /** There is no way to give the peer {@code text}. */
    @Override
    public void close(Supplier<RuntimeException> reason, @Nullable String text) {
        discardInput(reason);
        if (!lifecycle.isClosingOrDrained()) {
            lifecycle.reach(ConnectionState.CLOSING);
            output.sends().seal(reason);
            output.sends().cutPublishers();
        }
    }

    @Override
    public void discardInput(Supplier<RuntimeException> reason) {
        input.discard(reason.get());
    }

    @Override
    public void onFailure(Supplier<RuntimeException> reason) {
        if (failure == null) {
            failure = reason;
        }
    }

    @Override
    public void finish(Supplier<RuntimeException> cause) {
        Supplier<RuntimeException> reason = failure != null ? failure : cause;
        lifecycle.reach(ConnectionState.DISCONNECTING);
        lifecycle.reach(ConnectionState.DRAINED);
        input.end(failure != null ? failure.get() : null);
        output.sends().seal(reason);
        if (loss == null && !output.isDelivered()) {
            loss = reason;
        }
        sendWasTold = output.abandon(reason, true);
    }

    @Override
    public @Nullable RuntimeException closeFailure() {
        boolean told = sendWasTold || ownDispatcher.toldOfFailure();
        return loss != null && (isClosing() || !told) ? loss.get() : null;
    }

    @Override
    public boolean isClosing() {
        return lifecycle.hasReached(ConnectionState.CLOSING);
    }

    @Override
    public long closeProgress() {
        return host.completed();
    }

    /**
     * An idle send queue has room from when the connection is established. To disconnect earlier would look like a
     * refusal to a client that was admitted.
     */
    @Override
    public boolean isAgreed() {
        return isClosing() && output.isDelivered() && (!lifecycle.hasReached(ConnectionState.OPEN) || host.hasRoom());
    }
}
