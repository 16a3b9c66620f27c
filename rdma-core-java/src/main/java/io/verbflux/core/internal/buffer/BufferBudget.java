package io.verbflux.core.internal.buffer;

import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;

/**
 * Divides a runtime's {@code maxBufferedBytes}. Window is reserved when it is granted, so what peers may send always
 * fits. A quarter covers the streams' floors, a quarter is lent above them, and half is for reassembly, so stalled
 * streams can neither keep out new ones nor block a large message. Any thread may call.
 */
public final class BufferBudget {
    private static final long FLOOR_BYTES = (long) Floors.DEFAULT.window() * FrameDescriptor.BUFFER_BYTES;

    private final Quota floors;
    private final CreditPool windows;
    private final Quota reassembly;

    public BufferBudget(long maxBytes) {
        floors = new Quota(maxBytes / 4);
        windows = new CreditPool((int) Math.min(Integer.MAX_VALUE, maxBytes / 4 / FrameDescriptor.BUFFER_BYTES));
        reassembly = new Quota(maxBytes / 2);
    }

    public CreditPool windows() {
        return windows;
    }

    public Quota reassembly() {
        return reassembly;
    }

    public int maxMessageBytes() {
        return (int) Math.min(Integer.MAX_VALUE, reassembly.capacityBytes());
    }

    public long maxStreams() {
        return floors.capacityBytes() / FLOOR_BYTES;
    }

    /** How many streams' floors cover that many waiting bytes. */
    public static int streamsFor(long bytes) {
        return (int) ((bytes + FLOOR_BYTES - 1) / FLOOR_BYTES);
    }

    public boolean tryReserveStreams(int streams) {
        return floors.tryTake(streams * FLOOR_BYTES);
    }

    public void releaseStreams(int streams) {
        floors.giveBack(streams * FLOOR_BYTES);
    }

    /** What is promised to peers or holds their messages: an upper bound on the bytes that wait. */
    public long reservedBytes() {
        return floors.usedBytes() + (long) windows.lent() * FrameDescriptor.BUFFER_BYTES + reassembly.usedBytes();
    }
}
