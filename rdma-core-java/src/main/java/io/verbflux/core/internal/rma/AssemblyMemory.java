package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.buffer.Quota;
import java.util.function.Consumer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the memory in which one connection's reads put their chunks together, in turns with the runtime's long messages.
 * One read at a time holds the connection's place in that queue. Only the loop calls.
 */
final class AssemblyMemory {
    private static final byte[] EMPTY = {};

    private final BufferBudget budget;
    private final Quota.Claim claim;
    private final UnsafeBuffer view = CodecBuffer.forDecoder();

    /** The read that has a place in the share's queue. */
    private @Nullable Transfer claimant;

    AssemblyMemory(BufferBudget budget, Runnable wake) {
        this.budget = budget;
        this.claim = budget.arriving().newClaim(wake);
    }

    /** Returns the quota that the bytes must be given back to. If it returns null, the connection will be woken. */
    @Nullable
    Quota reserve(Transfer read, int bytes) {
        if (claimant == null) {
            claimant = read;
        }
        // Reads from frozen peers must leave some of the reserve to small messages.
        Quota reserve = budget.reserve();
        Quota source;
        if (claimant == read && claim.acquire(bytes)) {
            source = budget.arriving();
        } else if (bytes <= BufferBudget.SMALL_MESSAGE_BYTES && reserve.tryTake(bytes, reserve.capacityBytes() / 2)) {
            source = reserve;
        } else {
            return null;
        }
        stopWaiting(read);
        return source;
    }

    boolean isAwaited() {
        return claimant != null;
    }

    void stopWaiting(Transfer read) {
        if (claimant == read) {
            claimant = null;
            claim.cancel();
        }
    }

    /** Shows the decoder the start of that memory, through a view that keeps nothing reachable afterwards. */
    void show(DirectBuffer memory, int length, Consumer<DirectBuffer> decoder) {
        view.wrap(memory, 0, length);
        try {
            decoder.accept(view);
        } finally {
            view.wrap(EMPTY);
        }
    }
}
