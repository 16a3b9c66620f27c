package io.verbflux.core.internal.connection;

import io.verbflux.core.internal.eventloop.Timers;
import org.jspecify.annotations.Nullable;

/** Tracks whether a graceful end must wait for a server's handler. The loop calls, unless a method says otherwise. */
final class HandlerState {
    private final Timers timers;
    private volatile boolean working;
    private volatile boolean ignored;
    private @Nullable Runnable whenIdle;
    private Timers.@Nullable Timer limit;

    HandlerState(Timers timers) {
        this.timers = timers;
    }

    /** Any thread may call. */
    boolean isWorking() {
        return working && !ignored;
    }

    /** Any thread may call, and then has the connection pumped. */
    void setWorking(boolean working) {
        this.working = working;
    }

    /** Nothing waits for the handler from now on. Any thread may call, and then has the connection pumped. */
    void ignore() {
        ignored = true;
    }

    /** Runs the task once the handler is not working, or after {@code limitNs}. */
    void whenIdle(long limitNs, Runnable task) {
        if (isWorking()) {
            whenIdle = task;
            limit = timers.schedule(limitNs, this::runTask);
        } else {
            task.run();
        }
    }

    void afterPump() {
        if (limit != null && !isWorking()) {
            limit.cancel();
            runTask();
        }
    }

    private void runTask() {
        Runnable task = whenIdle;
        whenIdle = null;
        limit = null;
        if (task != null) {
            task.run();
        }
    }
}
