package io.verbflux.core.internal.simulation;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.stream.Inbox;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A runtime: what the connections of a server, or of a client, share. */
final class Node {
    final BufferBudget budget;
    final BufferPool chunks;
    final List<Inbox> inboxes = new ArrayList<>();
    final List<End> ends = new ArrayList<>();
    private final long budgetBytes;

    /** The queue of RC, and then that of each XRC stream. */
    private final List<Pool> pools;

    Node(Scenario scenario) {
        budgetBytes = scenario.budgetBytes();
        budget = new BufferBudget(budgetBytes);
        chunks = new BufferPool(scenario.payloadBytes(), new BufferBudget(16 << 20));
        pools = Stream.generate(() -> new Pool(scenario.spareBuffers()))
                .limit(2L + scenario.inboxes())
                .toList();
    }

    List<Pool> poolsFor(NegotiatedParams params) {
        return params.xrc() ? pools.subList(1, 1 + params.localQueues()) : pools.subList(0, 1);
    }

    void checkMemory() {
        long heldBytes = 0;
        for (End end : ends) {
            heldBytes += end.heldBytes();
        }
        Simulation.check(heldBytes <= budget.reservedBytes(), "more bytes wait than are reserved");
        Simulation.check(budget.reservedBytes() <= budgetBytes, "more bytes are reserved than the budget has");
    }

    void checkNothingIsLent() {
        Simulation.check(pools.stream().allMatch(pool -> pool.creditPool.lent() == 0), "receive credits stay lent");
        Simulation.check(budget.windows().lent() == 0, "window stays lent");
        Simulation.check(budget.arriving().usedBytes() == 0, "memory for reassembly stays reserved");
    }
}
