package io.verbflux.core.internal.eventloop;

import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Work that a loop runs at most once a turn, however often it was asked for. Asking allocates nothing. */
public final class Actor {
    final Runnable work;

    /** Whether another thread has queued it, and the loop has yet to see that. */
    final AtomicBoolean woken = new AtomicBoolean();

    @Nullable
    Actor next;

    boolean scheduled;
    long lastTurn = -1;

    public Actor(Runnable work) {
        this.work = work;
    }
}
