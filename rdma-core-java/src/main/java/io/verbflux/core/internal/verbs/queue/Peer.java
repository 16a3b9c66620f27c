package io.verbflux.core.internal.verbs.queue;

import org.agrona.concurrent.UnsafeBuffer;

/** A connection, as its queues see it. The loop calls. */
public interface Peer {
    /**
     * A frame landed in {@code queue}. It is as the peer sent it, and the buffer is valid during the call, and not yet
     * posted again. {@code mayAnswer} says that the loop has little else to do.
     */
    void onFrame(ReceiveQueue queue, UnsafeBuffer memory, int offset, int length, boolean mayAnswer);

    boolean receivesFrom(ReceiveQueue queue);

    /** Requests have completed, so that there is room for more. */
    void onSendProgress();

    /** A request completed with this {@code ibv_wc_status}, which is not success. */
    void onCompletionError(int status);

    /** Must only take note. */
    void onPostFailed(int errno);
}
