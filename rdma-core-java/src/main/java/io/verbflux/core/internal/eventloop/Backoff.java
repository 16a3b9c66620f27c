package io.verbflux.core.internal.eventloop;

import java.util.concurrent.locks.LockSupport;

/**
 * The short pauses of a thread that polls. BlockHound counts them as blocking if it was installed without verbflux's
 * integration. Polling is correct without them, so they are left out once one was refused.
 */
public final class Backoff {
    private static volatile boolean refused;

    private Backoff() {}

    public static void spin() {
        pause(-1);
    }

    public static void yieldCore() {
        pause(0);
    }

    /** It may return early. */
    public static void sleep(long timeNs) {
        pause(Math.max(1, timeNs));
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private static void pause(long timeNs) {
        if (refused) {
            return;
        }
        try {
            if (timeNs < 0) {
                Thread.onSpinWait();
            } else if (timeNs == 0) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(timeNs);
            }
        } catch (RuntimeException | Error e) {
            refused = !(e instanceof VirtualMachineError);
        }
    }
}
