package io.verbflux.core.internal.verbs.cm;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.counters.Counters;
import io.verbflux.core.internal.counters.Resources;
import io.verbflux.core.internal.eventloop.Control;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.verbs.Devices;
import io.verbflux.core.internal.verbs.PinnedBudget;
import io.verbflux.core.internal.verbs.Slabs;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What all servers and connections of one runtime share. */
public record RuntimeContext(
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
    public void executeOnLoop(Runnable callback) {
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
