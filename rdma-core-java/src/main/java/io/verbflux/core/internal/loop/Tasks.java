package io.verbflux.core.internal.loop;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;

/** Keeps a thread that serves many connections alive through one task's failure. */
public final class Tasks {
    public static final Logger LOG = System.getLogger("io.verbflux");

    private Tasks() {}

    public static void run(Runnable task) {
        try {
            task.run();
        } catch (Throwable t) {
            report(t);
        }
    }

    public static void report(Throwable failure) {
        LOG.log(Level.ERROR, "a task failed on " + Thread.currentThread().getName(), failure);
    }
}
