package io.verbflux.core.internal.loop;

import java.util.ServiceLoader;

/** A daemon thread of a runtime. It must never block on user code's behalf. */
public class RuntimeThread extends Thread {
    private static final Factory FACTORY = ServiceLoader.load(Factory.class, RuntimeThread.class.getClassLoader())
            .findFirst()
            .orElse(RuntimeThread::new);

    /** Lets the reactive layer mark these threads as non-blocking, without this module knowing Reactor. */
    public interface Factory {
        RuntimeThread newThread(Runnable task, String name);
    }

    protected RuntimeThread(Runnable task, String name) {
        super(null, task, name, 0, false);
    }

    public static Thread create(Runnable task, String name) {
        Thread thread = FACTORY.newThread(task, name);
        thread.setDaemon(true);
        return thread;
    }
}
