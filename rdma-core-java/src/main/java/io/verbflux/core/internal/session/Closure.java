package io.verbflux.core.internal.session;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A {@link Protocol}'s part in ending its connection. Only the loop calls, unless a method says otherwise. */
public interface Closure {
    /** Any thread may call. */
    boolean isHalfClosed();

    /** Ends the outgoing stream after what was taken so far. Any thread may call. */
    CompletableFuture<@Nullable Void> completeSending();

    /** Takes and delivers no more, ahead of {@link #close} or {@link #discardInput}. Any thread may call. */
    void stop(Supplier<RuntimeException> reason);

    /** Begins a graceful end of a sealed session. With a {@code failure}, the peer sees an error with that text. */
    void close(Supplier<RuntimeException> reason, @Nullable String failure);

    /** Drops lane 0's messages from now on. Those for inboxes outlive the connection. */
    void discardInput(Supplier<RuntimeException> reason);

    /** Notes a reason to end other than the peer's disconnect, which may have overtaken it. */
    default void onFailure(Supplier<RuntimeException> reason) {}

    /** Notes that a graceful end did not finish in time. */
    void onTimeout(Supplier<RuntimeException> reason);

    /** The connection is gone, and every completion has been seen. Pump afterwards, and whenever woken. */
    void finish(Supplier<RuntimeException> cause);

    /** What a graceful end of a finished session fails with: a loss that it ran into, or that nobody has heard of. */
    @Nullable
    RuntimeException closeFailure();

    boolean isClosing();

    /** Grows while a graceful end gets on. */
    long closeProgress();

    /** Whether a graceful end has come so far that it is time to disconnect. */
    boolean isAgreed();

    boolean isFinished();

    /** Any thread may call. */
    boolean hasBegun();
}
