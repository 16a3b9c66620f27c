package io.verbflux.core.internal.stream;

/**
 * Counts some of the bytes in a stream's backlog, whose messages cannot be told apart once they share buffers. The count
 * starts anew when as much has left as waited at its start. So less than twice the highest count can be waiting.
 */
public final class ExcessCount {
    private final Framing framing;
    private final OutboundMemory memory;
    private long endsAtBytes;
    private long bytes;

    ExcessCount(Framing framing, OutboundMemory memory) {
        this.framing = framing;
        this.memory = memory;
    }

    /** Returns whether it has started anew. */
    boolean restartIfLeft() {
        long sentBytes = framing.sentBytes();
        boolean hasLeft = sentBytes >= endsAtBytes;
        if (hasLeft) {
            endsAtBytes = sentBytes + memory.heldBytes();
            bytes = 0;
        }
        return hasLeft;
    }

    void add(long moreBytes) {
        bytes += moreBytes;
    }

    /** Counts bytes that were added just now. */
    public long addAndGet(long moreBytes) {
        restartIfLeft();
        add(moreBytes);
        return bytes();
    }

    long bytes() {
        return framing.sentBytes() >= endsAtBytes ? 0 : Math.min(bytes, memory.heldBytes());
    }
}
