package io.verbflux.core.internal.stream;

import org.jspecify.annotations.Nullable;

/**
 * Gives one stream its turns at a subscriber, which it may share with streams on other loops. The stream's loop calls.
 */
public interface Dispatcher {
    /** Takes the turn to deliver. If it cannot, it returns null, and the stream is woken when its turn has come. */
    @Nullable
    MessageSink enter();

    /** Whether the turn should be cut short after one frame. */
    boolean othersWait();

    boolean hasSubscriber();

    boolean hasDemand();

    /** Grows while the subscriber takes other streams' messages, which brings this stream's turn nearer. */
    default long turns() {
        return 0;
    }

    /** Ends the turn, or the wait for it. {@code more} asks for another. */
    void leave(boolean more);

    /** The stream has ended and is empty. It may say so again whenever it is woken. */
    void onDrained(@Nullable Throwable failure);
}
