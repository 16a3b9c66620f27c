package io.verbflux.core.internal.eventloop;

import org.jspecify.annotations.Nullable;

/** A daemon thread of a runtime. It must never block on user code's behalf. */
public class RuntimeThread extends Thread {
    private final RuntimeFailure failure;

    public RuntimeThread(Runnable task, String name, RuntimeFailure failure) {
        super(null, task, name, 0, false);
        this.failure = failure;
        super.setDaemon(true);
    }

    /** Whether the calling thread may wait for a runtime: it is neither a runtime's own, nor non-blocking. */
    public static boolean mayWait() {
        return !(currentThread() instanceof RuntimeThread) && !LoopThread.FACTORY.isInNonBlockingThread();
    }

    /** That of the calling thread's runtime, if it has one. */
    public static @Nullable RuntimeFailure currentFailure() {
        return currentThread() instanceof RuntimeThread own ? own.failure : null;
    }
}
