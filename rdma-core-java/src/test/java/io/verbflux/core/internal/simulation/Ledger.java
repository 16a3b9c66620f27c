package io.verbflux.core.internal.simulation;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.simulation.Simulation.check;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.agrona.DirectBuffer;

/** What became of the messages of one stream in one direction. Each counter is a prefix of the messages taken. */
final class Ledger {
    /** A frame of messages: it is needed until {@code through} are delivered, and {@code whole} end in or before it. */
    record Receipt(Ledger ledger, int through, int whole, int heldBytes, boolean fragment) {}

    private final long salt;
    private final int window;
    private final List<Integer> lengths = new ArrayList<>();
    private final ArrayDeque<Receipt> held = new ArrayDeque<>();
    private int missingBytes;
    private int heldFrames;
    private long heldBytes;

    int framed;
    int landed;
    int delivered;

    /** Whether the receiver has a right to drop messages. */
    boolean discarded;

    Ledger(long salt, int window) {
        this.salt = salt;
        this.window = window;
    }

    int taken() {
        return lengths.size();
    }

    /** The bytes that the next message must have. */
    byte[] next(int length) {
        return content(taken(), length);
    }

    void onTaken(byte[] message) {
        lengths.add(message.length);
    }

    private byte[] content(int number, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(salt + number).nextBytes(bytes);
        return bytes;
    }

    Receipt onPosted(DirectBuffer frame, boolean fragment) {
        if (fragment) {
            int length = frame.capacity() - HEADER_BYTES;
            missingBytes += frame.getInt(ARGUMENT_OFFSET) - length;
            int through = framed + 1;
            framed += missingBytes == 0 ? 1 : 0;
            return new Receipt(this, through, framed, length, true);
        }
        for (int at = HEADER_BYTES; at < frame.capacity(); at += LENGTH_PREFIX_BYTES + frame.getInt(at)) {
            framed++;
        }
        return new Receipt(this, framed, framed, BUFFER_BYTES, false);
    }

    void onPolled(Receipt receipt) {
        held.add(receipt);
        count(receipt, 1);
        check(discarded || heldFrames <= window, "a stream holds more frames than its window");
    }

    void onDelivered(DirectBuffer in, int offset, int length) {
        byte[] message = new byte[length];
        in.getBytes(offset, message);
        check(delivered < landed, "a message is delivered that has not arrived");
        check(
                Arrays.equals(message, content(delivered, lengths.get(delivered))),
                "a message is lost, repeated, reordered or corrupt");
        delivered++;
        while (!held.isEmpty() && held.peek().through() <= delivered) {
            count(held.remove(), -1);
        }
    }

    private void count(Receipt receipt, int sign) {
        heldBytes += (long) sign * receipt.heldBytes();
        heldFrames += receipt.fragment() ? 0 : sign;
    }

    /** What the receiver must be keeping in memory. After its end, it may drop half a message. */
    long heldBytes(boolean ended) {
        return discarded || (ended && delivered == landed) ? 0 : ended ? (long) heldFrames * BUFFER_BYTES : heldBytes;
    }
}
