package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.CodecBuffer;
import io.verbflux.core.internal.buffer.Quota;
import java.util.LinkedHashSet;
import java.util.Set;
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

    private final Runnable wake;

    /** The reads that were refused, in that order. The first has the claim. */
    private final Set<Transfer> waiting = new LinkedHashSet<>();

    AssemblyMemory(BufferBudget budget, Runnable wake) {
        this.budget = budget;
        this.wake = wake;
        this.claim = budget.arriving().newClaim(wake);
    }

    /** Returns the quota that the bytes must be given back to. If it returns null, the connection will be woken. */
    @Nullable
    Quota reserve(Transfer read, int bytes) {
        // Reads from frozen peers must leave some of the reserve to small messages.
        Quota reserve = budget.reserve();
        Quota source;
        if ((waiting.isEmpty() || isFirst(read)) && claim.acquire(bytes)) {
            source = budget.arriving();
        } else if (bytes <= BufferBudget.SMALL_MESSAGE_BYTES && reserve.tryTake(bytes, reserve.capacityBytes() / 2)) {
            source = reserve;
        } else {
            waiting.add(read);
            return null;
        }
        if (isAwaitedBy(read)) {
            stopWaiting(read);
        }
        return source;
    }

    private boolean isFirst(Transfer read) {
        return !waiting.isEmpty() && waiting.iterator().next() == read;
    }

    boolean isAwaited() {
        return !waiting.isEmpty();
    }

    boolean isAwaitedBy(Transfer read) {
        return waiting.contains(read);
    }

    void stopWaiting(Transfer read) {
        if (isFirst(read)) {
            claim.cancel();
            wake.run();
        }
        waiting.remove(read);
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
