package io.verbflux.internal;

import io.verbflux.core.internal.eventloop.LoopThread;
import io.verbflux.core.internal.eventloop.RuntimeFailure;
import reactor.core.scheduler.NonBlocking;
import reactor.core.scheduler.Schedulers;

/** Marks the loops, so that Reactor refuses to block on them, and tells the core which threads it must not block. */
public final class NonBlockingThreads implements LoopThread.Factory {
    /** For the service loader. */
    public NonBlockingThreads() {}

    @Override
    public LoopThread newThread(Runnable task, String name, RuntimeFailure failure) {
        return new Marked(task, name, failure);
    }

    @Override
    public boolean isInNonBlockingThread() {
        return Schedulers.isInNonBlockingThread();
    }

    private static final class Marked extends LoopThread implements NonBlocking {
        Marked(Runnable task, String name, RuntimeFailure failure) {
            super(task, name, failure);
        }
    }
}
