package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.Chunk;
import org.jspecify.annotations.Nullable;

/** A queue of chunks that allocates nothing. */
final class ChunkList {
    private @Nullable Chunk first;
    private @Nullable Chunk last;

    boolean isEmpty() {
        return first == null;
    }

    @Nullable
    Chunk first() {
        return first;
    }

    @Nullable
    Chunk last() {
        return last;
    }

    void add(Chunk chunk) {
        chunk.next = null;
        if (last == null) {
            first = chunk;
        } else {
            last.next = chunk;
        }
        last = chunk;
    }

    @Nullable
    Chunk poll() {
        Chunk chunk = first;
        if (chunk != null) {
            first = chunk.next;
            if (first == null) {
                last = null;
            }
        }
        return chunk;
    }

    /** Moves all of {@code other}'s chunks to the end of this list. */
    void takeAll(ChunkList other) {
        if (other.first != null) {
            if (last == null) {
                first = other.first;
            } else {
                last.next = other.first;
            }
            last = other.last;
            other.clear();
        }
    }

    void clear() {
        first = null;
        last = null;
    }
}
