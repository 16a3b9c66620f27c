package io.verbflux.core.internal.eventloop;

import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Threads for calls that may wait for the network, which a control thread should not do. Only a control thread submits.
 * It runs the task itself if no thread can be started, and its runtime fails if the task throws.
 */
public final class BlockingWork {
    private BlockingWork() {}

    /** Its threads are daemons, and end a second after their last task. */
    public static Executor newExecutor(String threadName, int maxThreads) {
        ThreadPoolExecutor executor = new ThreadPoolExecutor(
                maxThreads, maxThreads, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), task -> {
                    Thread thread = new Thread(null, task, threadName, 0, false);
                    thread.setDaemon(true);
                    return thread;
                });
        executor.allowCoreThreadTimeOut(true);
        return task -> submit(executor, task);
    }

    private static void submit(Executor executor, Runnable task) {
        RuntimeFailure failure = Objects.requireNonNull(RuntimeThread.currentFailure());
        // An executor that throws may have queued the task all the same, and a FutureTask runs only once.
        Runnable once = new FutureTask<>(
                () -> {
                    try {
                        task.run();
                    } catch (Throwable t) {
                        failure.fail(t);
                    }
                },
                true);
        try {
            executor.execute(once);
        } catch (OutOfMemoryError noThread) {
            once.run();
        }
    }
}
