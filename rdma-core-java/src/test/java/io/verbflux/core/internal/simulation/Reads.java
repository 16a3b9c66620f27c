package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.simulation.Simulation.check;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.stream.Puller;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;

/** One end's READs. Each chunk takes what the sender's memory holds at that moment, and its loop hears of it later. */
final class Reads implements Puller {
    private static final class Pull {
        final Ledger.Announced message;
        final Buffer target;
        int readBytes;
        boolean abandoned;

        Pull(Ledger.Announced message, Buffer target) {
            this.message = message;
            this.target = target;
        }
    }

    private final Simulation simulation;
    private final Node node;
    private final End end;
    private final ArrayDeque<Pull> unread = new ArrayDeque<>();
    private final ArrayDeque<Pull> uncompleted = new ArrayDeque<>();
    long completedBytes;

    Reads(Simulation simulation, Node node, End end) {
        this.simulation = simulation;
        this.node = node;
        this.end = end;
        simulation.scheduler.add(() -> !unread.isEmpty() && !end.in.isCut(), this::read);
    }

    @Override
    public Buffer tryPull(long address, int rkey, int length) {
        Ledger.Announced message = Arrays.stream(end.in.ledgers)
                .map(ledger -> ledger.findUnreleased(address, rkey, length))
                .filter(Objects::nonNull)
                .findAny()
                .orElseThrow(() -> new AssertionError("a pull of what is not announced"));
        Buffer target = node.pullArenas.tryTake(length);
        if (target == null) {
            node.pullArenas.growFor(length);
            return null;
        }
        message.begin();
        Pull pull = new Pull(message, target);
        unread.add(pull);
        uncompleted.add(pull);
        return target;
    }

    private void read() {
        Pull pull = unread.element();
        Ledger.Announced message = pull.message;
        int at = pull.readBytes;
        int length = Math.min(message.length - at, Scenario.oneOf(simulation.random, 300, 5000, 256 << 10));
        byte[] bytes = new byte[length];
        end.peer.arenas.resolve(message.rkey, message.address + at, length).getBytes(0, bytes);
        check(!message.isReleased, "a READ of a message that was released");
        check(Arrays.equals(bytes, 0, length, message.content(), at, at + length), "memory is reused under a READ");
        node.pullArenaSource
                .resolve(pull.target.key(), pull.target.memory.addressOffset() + at, length)
                .putBytes(0, bytes);
        pull.readBytes += length;
        simulation.reachIf(at > 0, Path.PULLED_IN_CHUNKS);
        simulation.reachIf(end.peer.frozen, Path.PULLED_FROM_A_FROZEN_PEER);
        if (pull.readBytes == message.length) {
            unread.remove();
        }
        simulation.maybeDisturb(simulation.random.nextBoolean() ? end : end.peer);
    }

    boolean canComplete() {
        Pull pull = uncompleted.peek();
        return pull != null && pull.target.end < pull.readBytes;
    }

    void complete() {
        Pull pull = uncompleted.element();
        completedBytes += pull.readBytes - pull.target.end;
        pull.target.end = pull.readBytes;
        if (pull.readBytes == pull.message.length) {
            uncompleted.remove();
            pull.message.onWhole();
            simulation.reach(end.params.xrc() ? Path.PULLED_ON_XRC : Path.PULLED);
            if (pull.abandoned) {
                node.buffers.give(pull.target);
            }
            end.wake();
        }
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public void abandon(Buffer buffer) {
        simulation.reach(Path.PULL_ABANDONED);
        uncompleted.forEach(pull -> pull.abandoned |= pull.target == buffer);
    }

    /** The queue pair is gone. */
    void dispose() {
        for (Pull pull; (pull = uncompleted.poll()) != null; ) {
            check(pull.abandoned, "a finished session still waits for a READ");
            node.buffers.give(pull.target);
        }
    }
}
