package io.verbflux.core.internal.stream;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A {@link Protocol}'s part in ending its connection. Only the loop calls, unless a method says otherwise. */
public interface CloseProtocol {
    /** Any thread may call. */
    boolean isHalfClosed();

    /** Ends the outgoing stream after the sends that are running. Any thread may call. */
    CompletableFuture<@Nullable Void> completeSending();

    /**
     * Takes and delivers no more, ahead of a failure's {@link #close} or {@link #discardInput}. Any thread may call.
     */
    void stop(Supplier<RuntimeException> reason);

    /** Refuses what a graceful end does not wait for, ahead of {@link #close}. Any thread may call. */
    void prepareClose(Supplier<RuntimeException> reason);

    /** Begins a graceful end. With a {@code failure}, there is no grace, and the peer sees an error with that text. */
    void close(Supplier<RuntimeException> reason, @Nullable String failure);

    /** Fails this end's sends whose publishers are still running. It follows {@link #close}. */
    default void endGrace(Supplier<RuntimeException> reason) {}

    /** Has the peer do the same. */
    default void endPeersGrace() {}

    /**
     * The handler has ended. {@code finished} says whether it sent all that it meant to, whatever became of single
     * sends.
     */
    default void onHandlerDone(boolean finished) {}

    /** Asks the peer whether it has made progress that this end cannot see. */
    default void askForProgress() {}

    /** Drops stream 0's messages from now on. Those for inboxes outlive the connection. */
    void discardInput(Supplier<RuntimeException> reason);

    /** Notes a reason to end other than the peer's disconnect, which may have overtaken it. */
    default void onFailure(Supplier<RuntimeException> reason) {}

    /** The connection is gone, and every completion has been seen. Pump afterwards, and whenever woken. */
    void finish(Supplier<RuntimeException> cause);

    /** What a graceful end of a finished session fails with: a loss that it ran into, or that was not yet reported. */
    @Nullable
    RuntimeException closeFailure();

    /** Whether this end is on its way to disconnect, and must get there. */
    boolean isClosing();

    /** What a graceful end has waited for in vain: sends or transfers that the loss of the connection has failed. */
    default @Nullable RuntimeException interruptedWork() {
        return null;
    }

    /** Whether this end takes no more messages to send. */
    default boolean isSealed() {
        return true;
    }

    /** Whether a graceful end waits for publishers, which the grace bounds and which need make no progress. */
    default boolean awaitsPublishers() {
        return false;
    }

    /** Whether a subscriber has yet to take messages that have arrived. */
    default boolean isDraining() {
        return false;
    }

    /** How many messages subscribers have taken. */
    default long takenMessages() {
        return 0;
    }

    /** Grows while the peer takes messages that it may be answering. */
    default long peerAnswers() {
        return 0;
    }

    /** What a graceful end that makes no progress is waiting for, as a sentence. */
    default String describeStall() {
        return "The peer's subscriber is not taking messages. It must request them, a few at a time as with publishOn(scheduler, 1)";
    }

    /** Grows while a graceful end makes progress. */
    long closeProgress();

    /** Whether it has ended without the peer's CLOSE, and nothing but a graceful end is left to report that. */
    default boolean isCutUnnoticed() {
        return false;
    }

    /** Whether a graceful end has come so far that it is time to disconnect. */
    boolean isAgreed();
}
