package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.buffer.Arena;
import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.verbs.ArenaMemory;
import io.verbflux.core.internal.verbs.Pd;
import io.verbflux.core.internal.verbs.cm.RuntimeContext;
import io.verbflux.core.internal.verbs.queue.ConnectionResources;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Opens the arenas from which one connection's peer pulls. Each has a memory window, which is bound once and lets only
 * that peer read. The control thread calls, unless a method says otherwise.
 */
public final class SendArenas implements ArenaPool.Source {
    private record Exposed(ArenaMemory memory, MemoryWindow memoryWindow) {}

    private final Grants grants;
    private final List<Exposed> exposed = new ArrayList<>(0);
    private boolean closeHookAdded;

    /** Any thread may call. */
    public SendArenas(Grants grants) {
        this.grants = grants;
    }

    /** Any thread may call. */
    @Override
    public void open(int bytes, Consumer<@Nullable Arena> done) {
        grants.connectionResources().executeUnlessClosing(() -> expose(bytes, done), () -> {});
    }

    private void expose(int bytes, Consumer<@Nullable Arena> done) {
        ConnectionResources connectionResources = grants.connectionResources();
        RuntimeContext context = connectionResources.loopResources().context();
        Pd pd = connectionResources.loopResources().pd();
        ArenaMemory memory = ArenaMemory.tryOpen(pd, bytes, true, context.pinned(), context.resources());
        if (memory == null) {
            done.accept(null);
            return;
        }
        MemoryWindow memoryWindow =
                MemoryWindow.tryCreate(pd, bytes, connectionResources.resourceId(), context.resources());
        if (memoryWindow == null) {
            memory.close();
            done.accept(null);
            return;
        }
        if (!closeHookAdded) {
            closeHookAdded = true;
            connectionResources.beforeQueuePairsGo(() -> List.copyOf(exposed).forEach(this::close));
        }
        Exposed entry = new Exposed(memory, memoryWindow);
        exposed.add(entry);
        UnsafeBuffer view = memory.view();
        Arena arena = new Arena(view, memoryWindow.key(), () -> grants.control().execute(() -> close(entry)));
        RemoteRange range =
                new RemoteRange(view.addressOffset(), memoryWindow.key(), bytes, Rights.READ, GrantIds.NONE);
        grants.bind(new Binder.Bind(
                memoryWindow.handle(), memory.registration().handle(), range, () -> done.accept(arena)));
    }

    private void close(Exposed entry) {
        if (exposed.remove(entry)) {
            entry.memoryWindow().close();
            entry.memory().close();
        }
    }
}
