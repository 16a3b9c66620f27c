package io.verbflux.internal;

import io.verbflux.core.internal.loop.RuntimeThread;
import reactor.core.scheduler.NonBlocking;

/** Marks the runtime's threads, so that Reactor refuses to block on them. */
public final class NonBlockingThreads implements RuntimeThread.Factory {
    /** For the service loader. */
    public NonBlockingThreads() {}

    @Override
    public RuntimeThread newThread(Runnable task, String name) {
        return new Marked(task, name);
    }

    private static final class Marked extends RuntimeThread implements NonBlocking {
        Marked(Runnable task, String name) {
            super(task, name);
        }
    }
}
