package io.verbflux.core.internal.rma;

import io.verbflux.core.RdmaException;
import io.verbflux.core.RemoteRegion;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One grant: a memory window over a registration, or a registration alone. The control thread calls, unless said
 * otherwise.
 */
public final class MemoryGrant {
    /** Receives the grant or the failure: exactly one call, on the connection's loop. */
    record Listener(Consumer<MemoryGrant> onGranted, Consumer<Throwable> onFailure) {}

    private enum State {
        BINDING,
        LIVE,
        ENDED
    }

    private final Grants owner;
    private final Memory memory;
    private final RegionRegistrations.Pin pin;
    private final @Nullable MemoryWindow memoryWindow;
    private final RemoteRange remote;
    private final Listener listener;
    private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
    private State state = State.BINDING;
    private @Nullable Supplier<RuntimeException> endAfterBind;

    MemoryGrant(
            Grants owner,
            Memory memory,
            RemoteRange remote,
            RegionRegistrations.Pin pin,
            @Nullable MemoryWindow memoryWindow,
            Listener listener) {
        this.owner = owner;
        this.memory = memory;
        this.remote = remote;
        this.pin = pin;
        this.memoryWindow = memoryWindow;
        this.listener = listener;
    }

    /** Any thread may call. */
    public RemoteRegion remote() {
        return remote;
    }

    /** Any thread may call. */
    public boolean isConnectionScoped() {
        return memoryWindow != null;
    }

    /** Completes on the connection's loop, when no access through it can happen any more. Any thread may call. */
    public CompletableFuture<@Nullable Void> ended() {
        return ended;
    }

    /** Any thread may call. */
    public void revoke() {
        // A control thread that drops this has stopped, and has ended every grant first.
        owner.control().execute(() -> endNow(memory::closedError));
    }

    /** Revokes it once the peer has stopped using it. Any thread may call. */
    public void revokeGracefully() {
        if (!ended.isDone()) {
            owner.executeOnLoop(() -> owner.revokeGracefully(this));
        }
    }

    /** Any thread may call. */
    long id() {
        return remote.grantId();
    }

    void start() {
        assert owner.control().inControlThread();
        memory.add(this);
        if (memoryWindow == null) {
            onBound();
        } else {
            owner.bind(new Binder.Bind(memoryWindow.handle(), pin.registration().handle(), remote, this::onBound));
        }
    }

    private void onBound() {
        if (endAfterBind != null) {
            endNow(endAfterBind);
        } else if (state == State.BINDING) {
            state = State.LIVE;
            owner.executeOnLoop(() -> listener.onGranted().accept(this));
        }
    }

    /** Freeing a memory window under a bind would break the queue pair. Nobody has its key yet, so that can wait. */
    void end(Supplier<RuntimeException> reason) {
        assert owner.control().inControlThread();
        if (state == State.BINDING) {
            endAfterBind = reason;
        } else {
            endNow(reason);
        }
    }

    /** No bind of it can run any more. {@code reason} is for a listener that still waits. */
    void endNow(Supplier<RuntimeException> reason) {
        assert owner.control().inControlThread();
        if (state == State.ENDED) {
            return;
        }
        if (state == State.BINDING) {
            owner.executeOnLoop(() -> listener.onFailure().accept(reason.get()));
        }
        state = State.ENDED;
        owner.remove(this);
        boolean memoryWindowGone = memoryWindow != null && memoryWindow.close();
        pin.release().run();
        if (memoryWindowGone || pin.registration().isGone()) {
            owner.executeOnLoop(() -> ended.complete(null));
        } else {
            owner.executeOnLoop(() -> ended.completeExceptionally(
                    new RdmaException("the device would not end the grant of " + remote + ". See the kernel's log.")));
        }
        memory.remove(this);
    }
}
