package io.verbflux.core.internal.eventloop;

import java.lang.System.Logger.Level;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * A thread that reports the loops that stay in one task, and replaces a loop's thread that has called {@code
 * System.exit}. It measures time in its own checks, so a pause of the whole process counts as one check.
 *
 * <p>A check may come while the heap is full, and a class that fails to initialize then is lost to the whole process. So
 * checks use no lambda, stream or method of a record that the JVM would first have to link.
 */
public final class LoopWatchdog {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long BLOCKED_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long LOG_PERIOD_NS = TimeUnit.SECONDS.toNanos(10);

    private final List<Watch> watches;
    private final RuntimeFailure failure;
    private final Consumer<Blockage> listener;
    private final Thread thread;
    private long totalNs;

    /** {@code listener} gets the result of each check. The thread ends after the loops. */
    public LoopWatchdog(String name, List<Loop> loops, RuntimeFailure failure, Consumer<Blockage> listener) {
        this.watches = loops.stream().map(Watch::new).toList();
        this.failure = failure;
        this.listener = listener;
        this.thread = new RuntimeThread(this::run, name, failure);
        // The classes that its checks need are initialized now.
        LockSupport.parkNanos(0);
        LoopThread.isExiting(Thread.currentThread());
    }

    public Thread thread() {
        return thread;
    }

    private void run() {
        while (true) {
            try {
                if (!awaitNextCheck()) {
                    listener.accept(new Blockage(0, 0, totalNs));
                    return;
                }
                check();
            } catch (OutOfMemoryError e) {
                // The next check makes up for this one.
            } catch (Throwable t) {
                Tasks.report(t);
            }
        }
    }

    /** Returns false once all loops have ended. Unparking the thread has it look at that. */
    private boolean awaitNextCheck() {
        long deadlineNs = System.nanoTime() + PERIOD_NS;
        for (long leftNs = PERIOD_NS; leftNs > 0; leftNs = deadlineNs - System.nanoTime()) {
            Thread.interrupted();
            LockSupport.parkNanos(leftNs);
            if (!isAnyLoopAlive()) {
                return false;
            }
        }
        return true;
    }

    private boolean isAnyLoopAlive() {
        for (Watch watch : watches) {
            if (watch.loop.thread().isAlive()) {
                return true;
            }
        }
        return false;
    }

    private void check() {
        int blocked = 0;
        long longestNs = 0;
        for (Watch watch : watches) {
            watch.check();
            if (watch.stuckNs >= BLOCKED_NS) {
                blocked++;
                longestNs = Math.max(longestNs, watch.stuckNs);
                totalNs += watch.stuckNs == BLOCKED_NS ? BLOCKED_NS : PERIOD_NS;
            }
        }
        // First, as a loop that is blocked inside the logger blocks this thread too.
        listener.accept(new Blockage(blocked, longestNs, totalNs));
        for (Watch watch : watches) {
            watch.logIfBlocked();
        }
    }

    private final class Watch {
        final Loop loop;
        long progress = -1;
        long stuckNs;
        long loggedNs = System.nanoTime() - LOG_PERIOD_NS;

        Watch(Loop loop) {
            this.loop = loop;
        }

        void check() {
            LoopThread watched = loop.thread();
            long before = progress;
            progress = watched.progress();
            boolean stuck = progress == before && !LoopThread.isPolling(progress) && watched.isAlive();
            stuckNs = stuck ? stuckNs + PERIOD_NS : 0;
            // It waits there for the shutdown hooks, and they may be waiting for its loop.
            if (stuck && LoopThread.isExiting(watched)) {
                failure.fail("a callback on " + loop.name() + " called System.exit", Level.WARNING, null);
                loop.replaceThread();
                stuckNs = 0;
            }
        }

        void logIfBlocked() {
            if (stuckNs < BLOCKED_NS || System.nanoTime() - loggedNs < LOG_PERIOD_NS || !HeapReserve.hasRoom()) {
                return;
            }
            LoopThread watched = loop.thread();
            Throwable stack = new Throwable("the stack of " + loop.name());
            stack.setStackTrace(watched.getStackTrace());
            if (watched.progress() == progress) {
                loggedNs = System.nanoTime();
                Tasks.LOG.log(
                        Level.WARNING,
                        loop.name() + " has been blocked for " + TimeUnit.NANOSECONDS.toMillis(stuckNs)
                                + " ms, and the limit is " + TimeUnit.NANOSECONDS.toMillis(BLOCKED_NS)
                                + " ms. All its connections wait. Move blocking work off the loop, with publishOn or"
                                + " subscribeOn.",
                        stack);
            }
        }
    }
}
