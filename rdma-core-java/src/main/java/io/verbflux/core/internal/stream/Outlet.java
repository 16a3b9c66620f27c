package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.Quota;
import org.jspecify.annotations.Nullable;

/** One lane's way to a subscriber, which it may share with lanes on other loops. The lane's loop calls. */
public interface Outlet {
    /** Takes the turn to deliver. If it cannot, it returns null, and the lane is woken when its turn has come. */
    @Nullable
    MessageSink enter();

    /** Whether the turn should be cut short after one frame. */
    boolean othersWait();

    boolean hasSubscriber();

    boolean hasDemand();

    /** Grows while the subscriber takes other lanes' messages, which brings this lane's turn nearer. */
    default long turns() {
        return 0;
    }

    /** Ends the turn, or the wait for it. {@code more} asks for another. */
    void leave(boolean more);

    /** The lane has ended and is empty. It may say so again whenever it is woken. */
    void onDrained(@Nullable Throwable failure);

    /** The share of the reassembly budget that all lanes to this subscriber have together, if there are several. */
    @Nullable
    Quota reassemblyShare();
}
