package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.stream.Puller;
import io.verbflux.core.internal.verbs.queue.LoopResources;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads a peer's long messages into the loop's arenas, in chunks and in order. To the send queue it is one transfer, which
 * never ends. Only the loop calls.
 */
final class Pulls extends Transfer implements Puller {
    private static final int CHUNK_BYTES = 256 << 10;

    private static final class Pull {
        @Nullable
        Buffer target;

        long address;
        int rkey;
        int postedBytes;
        boolean abandoned;

        Buffer target() {
            return Objects.requireNonNull(target);
        }
    }

    private final ArenaPool arenas;
    private final BufferPool pool;
    private final OutstandingRequests outstanding;
    private final Runnable onLanded;

    /** Those with chunks to post, and all that have yet to land. */
    private final ArrayDeque<Pull> unposted = new ArrayDeque<>();

    private final ArrayDeque<Pull> unlanded = new ArrayDeque<>();
    private final ArrayDeque<Pull> unused = new ArrayDeque<>();
    private boolean hasAskedForSlots;

    Pulls(Transfers owner, LoopResources loopResources, OutstandingRequests outstanding, Runnable onLanded) {
        super(owner, failure -> {});
        this.arenas = loopResources.pullArenas();
        this.pool = loopResources.buffers();
        this.outstanding = outstanding;
        this.onLanded = onLanded;
    }

    @Override
    public @Nullable Buffer tryPull(long address, int rkey, int length) {
        prepare();
        Buffer target = arenas.tryTake(length);
        if (target == null) {
            arenas.growFor(length);
            return null;
        }
        if (!outstanding.hasSlots()) {
            pool.give(target);
            return null;
        }
        Pull pull = unused.isEmpty() ? new Pull() : unused.remove();
        pull.target = target;
        pull.address = address;
        pull.rkey = rkey;
        pull.postedBytes = 0;
        pull.abandoned = false;
        unposted.add(pull);
        unlanded.add(pull);
        owner.postPulls();
        return target;
    }

    /** If the completion queue has no room for the slots, every message is fetched. */
    @Override
    void prepare() {
        if (!hasAskedForSlots) {
            hasAskedForSlots = true;
            owner.transferResources().needSlots(this);
        }
    }

    boolean hasUnposted() {
        return !unposted.isEmpty();
    }

    @Override
    Step postNext(OutstandingRequests requests) {
        if (!requests.hasRoom(true)) {
            return Step.BLOCKED;
        }
        Pull pull = unposted.element();
        Buffer target = pull.target();
        int length =
                Math.min(target.capacityBytes() - pull.postedBytes, Math.min(CHUNK_BYTES, requests.maxRequestBytes()));
        requests.postUnboundRead(
                this,
                target.memory.addressOffset() + pull.postedBytes,
                target.key(),
                pull.address + pull.postedBytes,
                pull.rkey,
                length);
        pull.postedBytes += length;
        if (pull.postedBytes == target.capacityBytes()) {
            unposted.remove();
        }
        return Step.POSTED;
    }

    /** Requests succeed in order, and none does after one has failed. */
    @Override
    void onRequestSucceeded(int length) {
        Pull pull = unlanded.element();
        Buffer target = pull.target();
        target.end += length;
        if (target.end == target.capacityBytes()) {
            unlanded.remove();
            pull.target = null;
            unused.add(pull);
            if (pull.abandoned) {
                pool.give(target);
            }
            onLanded.run();
        }
    }

    @Override
    public void abandon(Buffer buffer) {
        for (Pull pull : unlanded) {
            pull.abandoned |= pull.target == buffer;
        }
    }

    /** The device touches no memory any more, and the session has abandoned every pull. */
    void dispose() {
        unposted.clear();
        for (Pull pull; (pull = unlanded.poll()) != null; ) {
            pool.give(pull.target());
        }
    }

    @Override
    boolean isRead() {
        return true;
    }

    @Override
    int ranges() {
        return 0;
    }

    @Override
    RemoteRange range(int index) {
        throw new IndexOutOfBoundsException(index);
    }

    @Override
    String describe() {
        return "a READ of its long message";
    }
}
