package io.verbflux.core.internal.simulation;

import io.verbflux.core.internal.buffer.ArenaPool;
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
    final BufferPool buffers;
    final Arenas pullArenaSource;
    final ArenaPool pullArenas;
    final List<Inbox> inboxes = new ArrayList<>();
    final List<End> ends = new ArrayList<>();
    long pinnableBytes;
    private final Simulation simulation;
    private final long budgetBytes;

    /** The queue of RC, and then that of each XRC stream. */
    private final List<Pool> pools;

    Node(Simulation simulation) {
        this.simulation = simulation;
        Scenario scenario = simulation.scenario;
        budgetBytes = scenario.budgetBytes();
        budget = new BufferBudget(budgetBytes);
        buffers = new BufferPool(scenario.payloadBytes(), budget);
        pinnableBytes = Scenario.oneOf(simulation.random, 0, 64 << 10, 512 << 10, 8 << 20, 8 << 20);
        pullArenaSource = new Arenas(simulation, this, () -> true);
        pullArenas = ArenaPool.forPulling(pullArenaSource, budget);
        pools = Stream.generate(() -> new Pool(scenario.spareBuffers()))
                .limit(2L + scenario.inboxes())
                .toList();
    }

    List<Pool> poolsFor(NegotiatedParams params) {
        return params.xrc() ? pools.subList(1, 1 + params.localQueues()) : pools.subList(0, 1);
    }

    void checkMemory() {
        long heldBytes = 0;
        long sendingBytes = 0;
        long overshootBytes = 0;
        for (End end : ends) {
            heldBytes += end.heldBytes();
            for (int stream = 0; stream < end.out.ledgers.length; stream++) {
                sendingBytes += end.checkSendingBytes(stream);
                overshootBytes += end.overshootBytes(stream);
            }
        }
        long shareBytes = budget.sending().shareBytes();
        // A reserve that is smaller than a small message still takes one.
        long reserveBytes = budget.reserve().usedBytes();
        long overReserve = reserveBytes > BufferBudget.SMALL_MESSAGE_BYTES
                ? 0
                : Math.max(0, reserveBytes - budget.reserve().capacityBytes());
        simulation.reachIf(reserveBytes > 0, Path.RESERVE_USED);
        Simulation.check(heldBytes <= budget.receivingBytes(), "more bytes wait than are reserved");
        Simulation.check(sendingBytes == budget.sending().heldBytes(), "the budget miscounts what streams hold");
        Simulation.check(sendingBytes <= shareBytes + overshootBytes, "sends hold more than their share and overshoot");
        Simulation.check(
                budget.reservedBytes() - sendingBytes <= budgetBytes - shareBytes + overReserve,
                "more bytes are reserved than the budget has");
    }

    void trim() {
        buffers.trim();
        pullArenas.trim();
    }

    /** All its connections have ended. Idle memory must go by itself, so nothing is closed. */
    void checkNothingIsLeft() {
        trim();
        trim();
        Simulation.check(budget.reservedBytes() == 0, "some of the budget stays reserved");
        Simulation.check(
                pullArenaSource.count() == 0 && ends.stream().allMatch(end -> end.arenas.count() == 0),
                "memory stays pinned");
    }

    void checkNothingIsLent() {
        Simulation.check(pools.stream().allMatch(pool -> pool.creditPool.lent() == 0), "receive credits stay lent");
        Simulation.check(budget.windows().lent() == 0, "window stays lent");
        Simulation.check(budget.arriving().usedBytes() == 0, "memory for long messages stays reserved");
        Simulation.check(budget.reserve().usedBytes() == 0, "the reserve stays lent");
        Simulation.check(budget.sending().heldBytes() == 0, "memory for sending stays held");
    }
}
