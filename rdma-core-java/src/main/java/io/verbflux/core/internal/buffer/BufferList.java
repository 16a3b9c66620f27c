package io.verbflux.core.internal.buffer;

import org.jspecify.annotations.Nullable;

/** A queue that is linked through its buffers, and so allocates nothing. A buffer is in one at most. Not thread-safe. */
public final class BufferList {
    private @Nullable Buffer first;
    private @Nullable Buffer last;

    public boolean isEmpty() {
        return first == null;
    }

    public @Nullable Buffer first() {
        return first;
    }

    public @Nullable Buffer last() {
        return last;
    }

    public void add(Buffer buffer) {
        buffer.next = null;
        if (last == null) {
            first = buffer;
        } else {
            last.next = buffer;
        }
        last = buffer;
    }

    void addFirst(Buffer buffer) {
        buffer.next = first;
        first = buffer;
        if (last == null) {
            last = buffer;
        }
    }

    public @Nullable Buffer poll() {
        Buffer buffer = first;
        if (buffer != null) {
            remove(null, buffer);
        }
        return buffer;
    }

    /** {@code before} is the buffer in front of it. */
    void remove(@Nullable Buffer before, Buffer buffer) {
        if (before == null) {
            first = buffer.next;
        } else {
            before.next = buffer.next;
        }
        if (buffer.next == null) {
            last = before;
        }
    }

    /** Moves all of {@code other}'s buffers to the end of this list. */
    public void takeAll(BufferList other) {
        if (other.first != null) {
            if (last == null) {
                first = other.first;
            } else {
                last.next = other.first;
            }
            last = other.last;
            other.first = null;
            other.last = null;
        }
    }
}
