package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.Chunk;
import io.verbflux.core.internal.buffer.ChunkPool;
import io.verbflux.core.internal.buffer.Quota;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** The one long message that a stream is putting together. Its whole length is reserved before a byte is copied. */
final class Reassembly {
    private final ChunkPool pool;
    private final Quota.@Nullable Claim ofShare;
    private final Quota.Claim ofBudget;
    private int messageBytes;
    private boolean outsideBudget;
    private @Nullable Chunk message;

    Reassembly(ChunkPool pool, Quota budget, @Nullable Quota share, Runnable onReserved) {
        this.pool = pool;
        this.ofBudget = budget.newClaim(onReserved);
        this.ofShare = share == null ? null : share.newClaim(onReserved);
    }

    void begin(int messageBytes) {
        this.messageBytes = messageBytes;
    }

    /** Whether a message is begun and still lacks bytes. */
    boolean isFilling() {
        return messageBytes != 0 && !isWhole();
    }

    boolean isWhole() {
        return message != null && message.end == messageBytes;
    }

    boolean isReserved() {
        return message != null;
    }

    /** Returns false while the memory is in other hands. */
    boolean reserve() {
        if (message == null
                && (ofShare == null || ofShare.acquire(messageBytes))
                && (outsideBudget || ofBudget.acquire(messageBytes))) {
            Chunk kept = pool.pollLong(messageBytes);
            message = kept != null ? kept : pool.newLong(messageBytes);
        }
        return message != null;
    }

    void append(DirectBuffer fragment, int offset, int length) {
        Chunk chunk = message();
        fragment.getBytes(offset, chunk.bytes, chunk.end, length);
        chunk.end += length;
    }

    Chunk message() {
        return Objects.requireNonNull(message);
    }

    /** Counts neither this message nor a later one against the runtime's budget. The share still bounds them. */
    void leaveBudget() {
        outsideBudget = true;
        ofBudget.release();
    }

    void release() {
        if (message != null) {
            pool.give(message);
            message = null;
        }
        messageBytes = 0;
        ofBudget.release();
        if (ofShare != null) {
            ofShare.release();
        }
    }
}
