package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.protocol.FrameDescriptor.GRANT_STREAM_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.STREAM_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ANNOUNCE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_DISPOSITION;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;

import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.agrona.concurrent.UnsafeBuffer;

/** One direction of a connection. Frames travel in order, land in a receive queue, and wait there to be polled. */
final class Wire {
    record Frame(UnsafeBuffer bytes, int queue, Ledger.Receipt receipt) {}

    final Ledger[] ledgers;
    private final Pool.Share[] shares;
    private final ArrayDeque<Frame> travelling = new ArrayDeque<>();
    private final ArrayDeque<Frame> unpolled = new ArrayDeque<>();
    long posted;
    long landed;
    private boolean cut;

    Wire(NegotiatedParams receiver, List<Pool> pools, Simulation simulation) {
        ledgers = new Ledger[receiver.receiveStreams()];
        Arrays.setAll(ledgers, i -> new Ledger(simulation, receiver));
        shares = new Pool.Share[receiver.localQueues()];
        Arrays.setAll(shares, i -> pools.get(i).new Share(receiver.reservedBuffers(i)));
    }

    /** A disposition is about a stream of the wire {@code back}. */
    void post(UnsafeBuffer bytes, int queue, Wire back) {
        posted++;
        int type = bytes.getByte(TYPE_OFFSET);
        if (type == TYPE_DISPOSITION) {
            back.ledgers[bytes.getByte(GRANT_STREAM_OFFSET)].onDisposition(bytes);
        }
        Ledger ledger = ledgers[bytes.getByte(STREAM_OFFSET)];
        Ledger.Receipt receipt = switch (type) {
            case TYPE_MESSAGES -> ledger.onMessages(bytes);
            case TYPE_ANNOUNCE -> ledger.onAnnouncements(bytes);
            case TYPE_FRAGMENT -> ledger.onFragment(bytes);
            default -> Ledger.Receipt.NONE;
        };
        if (!cut) {
            shares[queue].take();
            travelling.add(new Frame(bytes, queue, receipt));
        }
    }

    boolean canLand() {
        return !travelling.isEmpty();
    }

    void land() {
        Frame frame = travelling.remove();
        frame.receipt().onLanded().run();
        unpolled.add(frame);
        landed++;
    }

    boolean canPoll() {
        return !unpolled.isEmpty();
    }

    void poll(Consumer<Frame> receiver) {
        Frame frame = unpolled.remove();
        frame.receipt().onPolled().run();
        receiver.accept(frame);
        frame.bytes().setMemory(0, frame.bytes().capacity(), (byte) -1);
        shares[frame.queue()].repost();
    }

    /** Loses what has not landed. */
    void cut() {
        cut = true;
        travelling.forEach(frame -> shares[frame.queue()].repost());
        travelling.clear();
    }

    boolean isCut() {
        return cut;
    }

    boolean hasLandedEverythingTaken() {
        return Arrays.stream(ledgers).allMatch(ledger -> ledger.arrived() == ledger.taken());
    }
}
