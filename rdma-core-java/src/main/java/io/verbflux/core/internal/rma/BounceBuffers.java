package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.verbs.Slab;
import io.verbflux.core.internal.verbs.queue.ReadBuffers;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where one connection's READs and atomics land when the caller gave no region: a small buffer of its own, and a share
 * of the loop's. So it can read even when other connections hold all shared buffers, and waits only for its own
 * completions. Only the loop calls.
 */
final class BounceBuffers {
    static final int OWN_BYTES = 8192;

    /** The number of its own buffer. A shared one's number is its offset. */
    private static final int OWN = -1;

    private final Slab own;
    private final @Nullable ReadBuffers shared;
    private boolean ownIsFree = true;
    private int sharedHeld;

    BounceBuffers(Slab own, @Nullable ReadBuffers shared) {
        this.own = own;
        this.shared = shared;
    }

    boolean hasRoom() {
        return ownIsFree || mayShare();
    }

    private boolean mayShare() {
        return shared != null && shared.mayTake(sharedHeld);
    }

    /** There must be room. The buffer may be smaller than what is wanted. */
    int take(int wantedBytes) {
        if (ownIsFree && (wantedBytes <= OWN_BYTES || !mayShare())) {
            ownIsFree = false;
            return OWN;
        }
        sharedHeld++;
        return shared().take();
    }

    void give(int buffer) {
        if (buffer == OWN) {
            ownIsFree = true;
        } else {
            sharedHeld--;
            shared().give(buffer);
        }
    }

    Slab slabOf(int buffer) {
        return buffer == OWN ? own : shared().slab();
    }

    int offsetOf(int buffer) {
        return buffer == OWN ? 0 : buffer;
    }

    int bytesOf(int buffer) {
        return buffer == OWN ? OWN_BYTES : shared().bufferBytes();
    }

    private ReadBuffers shared() {
        return Objects.requireNonNull(shared);
    }
}
