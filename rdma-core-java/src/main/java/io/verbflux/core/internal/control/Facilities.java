package io.verbflux.core.internal.control;

import io.verbflux.core.internal.counters.Counters;
import io.verbflux.core.internal.credit.BufferBudget;
import io.verbflux.core.internal.device.Devices;
import io.verbflux.core.internal.device.Resources;
import io.verbflux.core.internal.loop.Loop;
import io.verbflux.core.internal.memory.PinnedBudget;
import io.verbflux.core.internal.memory.Slabs;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What all servers and connections of one runtime share. */
public record Facilities(
        Control control,
        List<Loop> loops,
        Devices devices,
        Resources resources,
        ConnectionManager manager,
        AsyncEvents asyncEvents,
        PinnedBudget pinned,
        Slabs slabs,
        BufferBudget buffered,
        Counters counters) {

    /** Runs a user's callback that belongs to no connection. Any thread may call. */
    public void signal(Runnable callback) {
        loops.get(0).execute(callback);
    }

    /** Why the runtime has failed, as a clause about one of its servers or connections. Null if it has not. */
    public @Nullable String whyFailed() {
        String why = control.failure().why();
        return why == null ? null : "its runtime was closed, as " + why;
    }

    public static IllegalStateException closed() {
        return new IllegalStateException("this RdmaRuntime is closed. Build another, and pass it to runOn.");
    }
}
