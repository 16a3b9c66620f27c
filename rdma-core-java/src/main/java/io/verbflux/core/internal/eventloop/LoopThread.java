package io.verbflux.core.internal.eventloop;

import java.util.ServiceLoader;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A thread that runs users' callbacks. It shows its progress to the {@link LoopWatchdog}, and undoes what a callback has
 * changed about it. Only the thread itself calls, unless a method says otherwise.
 */
public class LoopThread extends RuntimeThread {
    static final Factory FACTORY = ServiceLoader.load(Factory.class, LoopThread.class.getClassLoader())
            .findFirst()
            .orElse(LoopThread::new);

    /** Lets the reactive layer mark these threads as non-blocking, without this module knowing Reactor. */
    public interface Factory {
        LoopThread newThread(Runnable task, String name, RuntimeFailure failure);

        default boolean isInNonBlockingThread() {
            return false;
        }
    }

    /** Odd while the thread polls or sleeps. Otherwise it grows with every task. */
    private final AtomicLong progress = new AtomicLong();

    private final String ownName;
    private final int ownPriority = currentThread().getPriority();
    private final @Nullable ClassLoader ownClassLoader = currentThread().getContextClassLoader();
    private boolean hasForeignHandler;

    protected LoopThread(Runnable task, String name, RuntimeFailure failure) {
        super(task, name, failure);
        ownName = name;
    }

    /** Whether the thread is inside {@code System.exit}, which it will never leave. Any thread may call. */
    static boolean isExiting(Thread thread) {
        for (StackTraceElement frame : thread.getStackTrace()) {
            if (frame.getClassName().equals("java.lang.Shutdown")
                    && frame.getMethodName().equals("exit")) {
                return true;
            }
        }
        return false;
    }

    /** Any thread may call. */
    final long progress() {
        return progress.getOpaque();
    }

    static boolean isPolling(long progress) {
        return (progress & 1) != 0;
    }

    final void beforePoll() {
        progress.setOpaque(progress.getPlain() | 1);
    }

    /** An interrupt that comes now was meant for a callback that has returned. */
    final void afterPoll() {
        progress.setOpaque((progress.getPlain() | 1) + 1);
        Thread.interrupted();
    }

    @SuppressWarnings({"ReferenceEquality", "ThreadPriorityCheck"})
    final void afterTask() {
        progress.setOpaque(progress.getPlain() + 2);
        Thread.interrupted();
        if (getContextClassLoader() != ownClassLoader) {
            setContextClassLoader(ownClassLoader);
        }
        if (getName() != ownName) {
            setName(ownName);
        }
        if (getPriority() != ownPriority) {
            setPriority(ownPriority);
        }
        if (hasForeignHandler) {
            setUncaughtExceptionHandler(null);
        }
    }

    @Override
    public final void setUncaughtExceptionHandler(@Nullable UncaughtExceptionHandler handler) {
        hasForeignHandler = handler != null;
        super.setUncaughtExceptionHandler(handler);
    }
}
