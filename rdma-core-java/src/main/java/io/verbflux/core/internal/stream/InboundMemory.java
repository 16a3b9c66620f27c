package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.Quota;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.protocol.ReceiveWindow;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Finds the memory for one stream's long messages. With demand, a message takes its turn at the runtime's share. Without,
 * it must fit the stream's window. So a stalled subscriber holds nothing that another is waiting for. Only the loop calls.
 */
final class InboundMemory {
    private final BufferBudget budget;
    private final ReceiveWindow window;
    private final SendBudget.Account account;
    private final BufferPool pool;
    private final @Nullable Puller puller;
    private final Quota.Claim claim;
    private final Quota.Claim reserveClaim;

    /** The message that has a place in the share's queue. */
    private @Nullable LongMessage claimant;

    InboundMemory(Host host, ReceiveWindow window, BufferPool pool, BufferBudget budget, SendBudget.Account account) {
        this.budget = budget;
        this.window = window;
        this.account = account;
        this.pool = pool;
        this.puller = host.puller();
        this.claim = budget.arriving().newClaim(host::wake);
        this.reserveClaim = budget.reserve().newClaim(host::wake);
    }

    /** For the message that a subscriber is waiting for. If it returns false, the host will be woken. */
    boolean reserve(LongMessage message) {
        boolean mayTake = account.mayTake(message.length);
        if (claimant != message || !mayTake) {
            stopWaiting();
        }
        if (!mayTake) {
            return false;
        }
        claimant = message;
        if (claim.acquire(message.length)) {
            message.quota = budget.arriving();
        } else if (message.length <= BufferBudget.SMALL_MESSAGE_BYTES && reserveClaim.acquire(message.length)) {
            message.quota = budget.reserve();
        } else {
            return false;
        }
        stopWaiting();
        return true;
    }

    /** For a message behind that one. It takes only what nobody is waiting for. */
    boolean tryReserve(LongMessage message) {
        if (account.isOverdrawn(message.length) || !budget.arriving().tryTake(message.length)) {
            return false;
        }
        message.quota = budget.arriving();
        return true;
    }

    void stopWaiting() {
        claimant = null;
        claim.cancel();
        reserveClaim.cancel();
    }

    /** Counts the message against the window, in place of the share, if it fits. */
    boolean tryHold(LongMessage message) {
        if (message.heldUnits == 0 && window.tryHold(message.units())) {
            unreserve(message);
            message.heldUnits = message.units();
        }
        return message.heldUnits != 0;
    }

    /** Whether others need what the message has of the share. */
    boolean isWanted(LongMessage message) {
        return message.quota != null && (message.quota == budget.reserve() || message.quota.hasWaiters());
    }

    /** Returns whether the message has begun to arrive. */
    boolean tryPull(LongMessage message) {
        if (puller != null && message.address != 0) {
            message.buffer = puller.tryPull(message.address, message.rkey, message.length);
        }
        return message.buffer != null;
    }

    void takeHeapBuffer(LongMessage message) {
        message.buffer = pool.takeLong(message.length, BufferPool.NO_OWNER);
    }

    /** Frees the arena of a whole message that has to wait. */
    void moveToHeap(LongMessage message) {
        Buffer landed = message.buffer;
        if (landed != null && landed.isRegistered() && message.isWhole()) {
            takeHeapBuffer(message);
            Objects.requireNonNull(message.buffer).append(landed.memory, 0, message.length);
            pool.give(landed);
        }
    }

    /** Leaves the message as it was announced. */
    void free(LongMessage message) {
        Buffer buffer = message.buffer;
        if (buffer != null && buffer.isRegistered() && message.isArriving()) {
            Objects.requireNonNull(puller).abandon(buffer);
        } else if (buffer != null) {
            pool.give(buffer);
        }
        message.buffer = null;
        unreserve(message);
        if (message.heldUnits != 0) {
            window.unhold(message.heldUnits);
            message.heldUnits = 0;
        }
    }

    private void unreserve(LongMessage message) {
        if (message.quota != null) {
            message.quota.giveBack(message.length);
            message.quota = null;
        }
    }
}
