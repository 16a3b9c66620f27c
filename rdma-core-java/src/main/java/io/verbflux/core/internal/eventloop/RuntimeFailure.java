package io.verbflux.core.internal.eventloop;

import java.lang.System.Logger.Level;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Whether a runtime has failed: one of its threads has left its own work half done, so that nobody knows who still waits
 * for it. Such a runtime closes, and fails all that runs on it. Any thread may call.
 */
public final class RuntimeFailure {
    private final AtomicReference<@Nullable String> why = new AtomicReference<>();
    private final Set<Runnable> listeners = ConcurrentHashMap.newKeySet();

    private volatile Runnable withoutRoom = () -> {};

    public RuntimeFailure() {
        HeapReserve.fill();
        // Loading a class takes memory, so those that handle its lack are loaded now.
        Tasks.run(Backoff::spin);
        Class<?>[] unused = {Throwable.class, OutOfMemoryError.class};
    }

    /** What has happened, as a clause. Null while the runtime has not failed. */
    public @Nullable String why() {
        return why.get();
    }

    /** Runs the listener on some thread once the runtime has failed, perhaps more than once. */
    public void addListener(Runnable listener) {
        listeners.add(listener);
        if (why() != null) {
            listener.run();
        }
    }

    /** Sets what a failing thread runs, again and again, while the heap has no room even to fail in. It must not allocate. */
    void whileHeapIsFull(Runnable task) {
        withoutRoom = task;
    }

    public void removeListener(Runnable listener) {
        listeners.remove(listener);
    }

    /** The calling thread's work has thrown. If the heap is full, this waits for room. It never throws. */
    public void fail(Throwable cause) {
        for (boolean heapIsFull = HeapReserve.isLackOfMemory(cause); ; heapIsFull = true) {
            try {
                if (heapIsFull) {
                    HeapReserve.release(withoutRoom);
                }
                fail(Thread.currentThread().getName() + " failed with " + cause, Level.ERROR, cause);
                return;
            } catch (Throwable again) {
                if (!HeapReserve.isLackOfMemory(again)) {
                    Tasks.report(again);
                    return;
                }
            }
        }
    }

    void fail(String what, Level level, @Nullable Throwable cause) {
        boolean first = why.compareAndSet(null, what);
        listeners.forEach(Runnable::run);
        if (first) {
            Tasks.LOG.log(level, "closing the runtime and failing its connections, as " + what, cause);
        }
    }
}
