package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.protocol.FrameDescriptor.STREAM_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;

import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.agrona.concurrent.UnsafeBuffer;

/** One direction of a connection. Frames travel in order, land in a receive queue, and wait there to be polled. */
final class Wire {
    /** Only a frame of messages has a receipt. */
    record Frame(UnsafeBuffer bytes, int queue, Ledger.Receipt receipt) {}

    final Ledger[] ledgers;
    private final Pool.Share[] shares;
    private final ArrayDeque<Frame> travelling = new ArrayDeque<>();
    private final ArrayDeque<Frame> unpolled = new ArrayDeque<>();
    long posted;
    long landed;
    private boolean cut;

    Wire(NegotiatedParams receiver, List<Pool> pools, Random random) {
        ledgers = new Ledger[receiver.receiveStreams()];
        Arrays.setAll(
                ledgers, i -> new Ledger(random.nextLong(), receiver.depths().receiveWindow()));
        shares = new Pool.Share[receiver.localQueues()];
        Arrays.setAll(shares, i -> pools.get(i).new Share(receiver.reservedBuffers(i)));
    }

    void post(UnsafeBuffer bytes, int queue) {
        posted++;
        int type = bytes.getByte(TYPE_OFFSET);
        Ledger.Receipt receipt = type == TYPE_MESSAGES || type == TYPE_FRAGMENT
                ? ledgers[bytes.getByte(STREAM_OFFSET)].onPosted(bytes, type == TYPE_FRAGMENT)
                : null;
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
        if (frame.receipt() != null) {
            frame.receipt().ledger().landed = frame.receipt().whole();
        }
        unpolled.add(frame);
        landed++;
    }

    boolean canPoll() {
        return !unpolled.isEmpty();
    }

    void poll(Consumer<Frame> receiver) {
        Frame frame = unpolled.remove();
        if (frame.receipt() != null) {
            frame.receipt().ledger().onPolled(frame.receipt());
        }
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
        return Arrays.stream(ledgers).allMatch(ledger -> ledger.landed == ledger.taken());
    }
}
