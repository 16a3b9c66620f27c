package io.verbflux.perf.internal.protocol;

import java.nio.ByteOrder;
import org.agrona.DirectBuffer;

/** Counts one sender's {@link NumberedMessage}s and checks their order. For one thread at a time. */
public final class SequenceCounter {
    private final boolean scans;
    private long expected;
    private long outOfOrder;
    private long messages;
    private long markNs = System.nanoTime();

    /** Reads only each message's number. */
    public SequenceCounter() {
        this(false);
    }

    /** With {@code scans}, it reads every byte, and counts a damaged message as out of order. */
    public SequenceCounter(boolean scans) {
        this.scans = scans;
    }

    /** Counts a message, which must not be a mark. */
    public void count(DirectBuffer in, int offset, int length) {
        long number = length >= Long.BYTES
                ? in.getLong(offset, ByteOrder.LITTLE_ENDIAN)
                : expected + (byte) (in.getByte(offset) - expected);
        if (number != expected || (scans && !NumberedMessage.isIntact(in, offset, length))) {
            outOfOrder++;
        }
        expected = number + 1;
        messages++;
    }

    /** Fails unless just that many messages came since the last mark, in order. */
    public void requireAll(long sent) {
        if (messages != sent || outOfOrder != 0) {
            throw new IllegalStateException(
                    "of " + sent + " messages, " + messages + " arrived, " + outOfOrder + " of them out of order");
        }
    }

    /** Returns what was counted since the last call. */
    public Counts mark() {
        long nowNs = System.nanoTime();
        Counts counts = new Counts(messages, nowNs - markNs, outOfOrder, (double) messages * messages);
        messages = 0;
        markNs = nowNs;
        return counts;
    }
}
