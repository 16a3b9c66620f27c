package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.eventloop.Backoff;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** For sections that only move a few bytes. It costs half of a monitor, and never allocates or parks. */
class SpinLock {
    private static final VarHandle HELD;
    private static final int SPINS_BEFORE_YIELD = 64;

    static {
        try {
            HELD = MethodHandles.lookup().findVarHandle(SpinLock.class, "held", int.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private volatile int held;

    final void lock() {
        for (int spins = 0; held != 0 || !HELD.compareAndSet(this, 0, 1); spins++) {
            if (spins < SPINS_BEFORE_YIELD) {
                Backoff.spin();
            } else {
                Backoff.yieldCore(); // the holder may be waiting for this very core
            }
        }
    }

    final void unlock() {
        HELD.setRelease(this, 0);
    }
}
