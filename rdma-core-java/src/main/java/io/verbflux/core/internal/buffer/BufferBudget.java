package io.verbflux.core.internal.buffer;

import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;

/**
 * Divides a runtime's {@code maxBufferedBytes} into shares, so that no kind of use can starve another. Any thread may
 * call.
 *
 * <pre>
 *   8/32  floors     each stream's first window
 *   3/32  windows    lent above the floors; all that a stalled subscriber holds
 *   8/32  arriving   long messages for a subscriber that has demand
 *   1/32  reserve    the same, for small ones, when that share is in other hands
 *   4/32  sending    encoded messages that the peer does not have yet
 *   8/32  pooled     arenas, rings, and buffers that are kept for reuse
 * </pre>
 *
 * <p>Floors that their share cannot hold take what is free of the pooled one, which only adds speed.
 */
public final class BufferBudget {
    /** No other connection can make a message of up to this length wait for memory. */
    public static final int SMALL_MESSAGE_BYTES = 64 << 10;

    static final long FLOOR_BYTES = (long) Floors.DEFAULT.window() * FrameDescriptor.BUFFER_BYTES;

    private final long maxBytes;
    private final long floorShareBytes;
    private final CreditPool windows;
    private final Quota arriving;
    private final Quota reserve;
    private final SendBudget sending;
    private final Quota pooled;
    private long floorBytes;

    public BufferBudget(long maxBytes) {
        this.maxBytes = maxBytes;
        long part = maxBytes / 32;
        int windowPart = (int) Math.min(Integer.MAX_VALUE / 3, part / FrameDescriptor.BUFFER_BYTES);
        floorShareBytes = maxBytes / 4;
        windows = new CreditPool(3 * windowPart, windowPart);
        arriving = new Quota(8 * part);
        reserve = new Quota(part);
        // A server that has reached this limit takes no long messages, so the share for those is then unused.
        sending = new SendBudget(4 * part, 8 * part, hardLimitBytes(maxBytes));
        pooled = new Quota(8 * part);
    }

    /** Under half of the heap, as a collector may take twice a long array's length for it. */
    private static long hardLimitBytes(long maxBytes) {
        return (long) (1.5 * Math.max(maxBytes, Runtime.getRuntime().maxMemory() / 4));
    }

    public CreditPool windows() {
        return windows;
    }

    public Quota arriving() {
        return arriving;
    }

    public Quota reserve() {
        return reserve;
    }

    public SendBudget sending() {
        return sending;
    }

    Quota pooled() {
        return pooled;
    }

    public int maxMessageBytes() {
        return (int) Math.min(Integer.MAX_VALUE, maxBytes / 2);
    }

    public long maxBytes() {
        return maxBytes;
    }

    /** How many streams have their floors. */
    public synchronized long streams() {
        return floorBytes / FLOOR_BYTES;
    }

    /** How many streams can have their floors, beside what is pooled now. */
    public synchronized long maxStreams() {
        return (floorShareBytes + pooled.capacityBytes() - pooledBytes()) / FLOOR_BYTES;
    }

    /** How many streams' floors cover that many waiting bytes. */
    public static int streamsFor(long bytes) {
        return (int) ((bytes + FLOOR_BYTES - 1) / FLOOR_BYTES);
    }

    public synchronized boolean tryReserveStreams(int streams) {
        long wantedBytes = floorBytes + streams * FLOOR_BYTES;
        if (!pooled.tryTake(beyondShare(wantedBytes) - beyondShare(floorBytes))) {
            return false;
        }
        floorBytes = wantedBytes;
        return true;
    }

    public synchronized void releaseStreams(int streams) {
        long leftBytes = floorBytes - streams * FLOOR_BYTES;
        pooled.giveBack(beyondShare(floorBytes) - beyondShare(leftBytes));
        floorBytes = leftBytes;
    }

    private long beyondShare(long bytes) {
        return Math.max(0, bytes - floorShareBytes);
    }

    private long pooledBytes() {
        return pooled.usedBytes() - beyondShare(floorBytes);
    }

    /** What is promised to peers or holds their messages: an upper bound on the received bytes that wait. */
    public synchronized long receivingBytes() {
        return floorBytes
                + (long) windows.lent() * FrameDescriptor.BUFFER_BYTES
                + arriving.usedBytes()
                + reserve.usedBytes();
    }

    /** All that is in use. */
    public synchronized long reservedBytes() {
        return receivingBytes() + sending.heldBytes() + pooledBytes();
    }
}
