package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.internal.buffer.Arena;
import io.verbflux.core.internal.buffer.ArenaPool;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.agrona.concurrent.UnsafeBuffer;

/** One owner's registered memory. It comes late, and is refused at random or once the node has pinned all it may. */
final class Arenas implements ArenaPool.Source {
    private final Simulation simulation;
    private final Node node;
    private final ArrayDeque<Runnable> requests = new ArrayDeque<>();
    private final Map<Integer, UnsafeBuffer> open = new HashMap<>();

    Arenas(Simulation simulation, Node node, BooleanSupplier mayAnswer) {
        this.simulation = simulation;
        this.node = node;
        simulation.scheduler.add(
                () -> !requests.isEmpty() && mayAnswer.getAsBoolean(),
                () -> requests.remove().run());
    }

    @Override
    public void open(int bytes, Consumer<Arena> done) {
        requests.add(() -> {
            if (bytes > node.pinnableBytes || simulation.random.nextInt(10) == 0) {
                simulation.reach(Path.ARENA_REFUSED);
                done.accept(null);
                return;
            }
            int key = simulation.nextKey();
            UnsafeBuffer memory = new UnsafeBuffer(new byte[bytes]);
            node.pinnableBytes -= bytes;
            open.put(key, memory);
            done.accept(new Arena(memory, key, () -> {
                check(open.remove(key) != null, "an arena is closed twice");
                node.pinnableBytes += bytes;
            }));
            simulation.reachIf(!open.containsKey(key), Path.ARENA_CAME_TOO_LATE);
        });
    }

    int count() {
        return open.size();
    }

    /** What a request with this key reaches. */
    UnsafeBuffer resolve(int key, long address, int length) {
        UnsafeBuffer memory = open.get(key);
        check(memory != null, "a READ of memory that is closed, or is another peer's");
        return new UnsafeBuffer(memory, (int) (address - memory.addressOffset()), length);
    }
}
