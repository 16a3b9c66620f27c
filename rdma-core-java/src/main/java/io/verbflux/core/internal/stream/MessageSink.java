package io.verbflux.core.internal.stream;

import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** A subscriber to messages. Calls are serial, on a loop. */
public interface MessageSink {
    /** False until its subscription has been handed over, and again once it has cancelled. Any thread may call. */
    boolean isActive();

    /** Any thread may call. */
    boolean hasDemand();

    /**
     * Takes one message. The buffer is valid during the call.
     *
     * @return the decoder's failure, if that should end the sender's connection
     */
    @Nullable
    Throwable onMessage(Object origin, DirectBuffer in, int offset, int length);

    /** No more messages follow. */
    void onEnd(@Nullable Throwable failure);
}
