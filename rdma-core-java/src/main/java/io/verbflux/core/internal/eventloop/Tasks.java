package io.verbflux.core.internal.eventloop;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/** Keeps a thread that serves many connections alive through one task's failure. No method throws. */
public final class Tasks {
    public static final Logger LOG = new SafeLogger(System.getLogger("io.verbflux"));

    private Tasks() {}

    /** Runs a task of verbflux's own. One that runs out of memory is left half done, so its runtime fails. */
    public static void run(Runnable task) {
        try {
            task.run();
        } catch (Throwable t) {
            onFault(t);
        }
        afterTask();
    }

    /** Runs a user's code. Whatever it throws is only logged. */
    public static void runCallback(Runnable callback) {
        try {
            callback.run();
        } catch (Throwable t) {
            report(t);
        }
        afterTask();
    }

    static void onFault(Throwable fault) {
        RuntimeFailure runtime = RuntimeThread.currentFailure();
        if (runtime != null && HeapReserve.isLackOfMemory(fault)) {
            runtime.fail(fault);
        } else {
            report(fault);
        }
    }

    /**
     * Call it before passing on what a callback or a connection has failed with, as that takes memory too. If that was a
     * lack of memory, a runtime's thread waits briefly for room on the heap, and fails its runtime if none comes.
     */
    public static void awaitRoomAfter(@Nullable Throwable failure) {
        RuntimeFailure runtime = RuntimeThread.currentFailure();
        if (failure != null && runtime != null && HeapReserve.isLackOfMemory(failure) && !HeapReserve.awaitRoom()) {
            runtime.fail(failure);
        }
    }

    /** Whether that is an {@link OutOfMemoryError}, or the JVM has wrapped one in it. */
    public static boolean isLackOfMemory(Throwable failure) {
        return HeapReserve.isLackOfMemory(failure);
    }

    static void afterTask() {
        if (Thread.currentThread() instanceof LoopThread loop) {
            loop.afterTask();
        }
    }

    /** Logs what a task or a callback has thrown. */
    public static void report(Throwable failure) {
        try {
            LOG.log(Level.ERROR, "a task failed on " + Thread.currentThread().getName(), failure);
        } catch (OutOfMemoryError noRoomForTheText) {
            LOG.log(Level.ERROR, "a task failed", failure);
        }
    }
}
