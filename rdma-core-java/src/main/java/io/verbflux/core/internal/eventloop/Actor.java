package io.verbflux.core.internal.eventloop;

import java.util.concurrent.atomic.AtomicBoolean;

/** Work that a loop runs at most once a turn, however often it was asked for. Asking allocates nothing. */
public final class Actor extends IntrusiveQueue.Node<Actor> {
    final Runnable work;

    /** Whether another thread has queued it, and the loop has yet to see that. */
    final AtomicBoolean woken = new AtomicBoolean();

    boolean scheduled;
    long lastTurn = -1;

    public Actor(Runnable work) {
        this.work = work;
    }
}
