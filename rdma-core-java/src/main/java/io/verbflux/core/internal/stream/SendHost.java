package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.eventloop.SendAllowance;
import io.verbflux.core.internal.eventloop.Timers;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** What a {@link SendStream} needs from whatever drives it: a connection, or one send of datagrams. */
public interface SendHost {
    /** Any thread may call. */
    boolean inLoop();

    /** Calls for a pump, which steps the stream. Any thread may call; it neither blocks nor runs user code. */
    void wake();

    /** Runs the task on the loop, later. Any thread may call. */
    void execute(Runnable task);

    /** Whether a send buffer and a send-queue slot are free. If not, a completion will call for a pump. */
    boolean hasRoom();

    /** Takes a send buffer: a view of just that buffer, which stays the same until {@link #post}. */
    UnsafeBuffer claim();

    /** Sends the claimed buffer to one of the peer's receive queues. */
    void post(int queueIndex, int lengthBytes);

    /** How many requests were posted so far. */
    long posted();

    /** How many of them the peer's device holds. The next completion will call for a pump. */
    long completed();

    /** A timer on the loop, or null if it has none. */
    default Timers.@Nullable Timer newTimer(Runnable task) {
        return null;
    }

    /** For one more of its streams. */
    default SendAllowance newAllowance() {
        return SendAllowance.UNLIMITED;
    }
}
