package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.Quota;
import org.jspecify.annotations.Nullable;

/** An announced message at its receiver, and the memory that it has there. It is reused. Only the loop calls. */
final class LongMessage {
    int number;
    int length;
    int rkey;

    /** 0 if it cannot be pulled. */
    long address;

    /** How many of the stream's frames were parked before it. */
    long framesBefore;

    /** Null until it has begun to arrive. */
    @Nullable
    Buffer buffer;

    /** What covers its memory while its subscriber has demand. */
    @Nullable
    Quota quota;

    /** Or else the units of window that do. */
    int heldUnits;

    @Nullable
    LongMessage next;

    boolean hasBegun() {
        return buffer != null;
    }

    boolean isWhole() {
        return buffer != null && buffer.end == length;
    }

    boolean isArriving() {
        return buffer != null && buffer.end != length;
    }

    /** Whether it takes room in an arena. */
    boolean isRegistered() {
        return buffer != null && buffer.isRegistered();
    }

    /** As many as its frames would take. */
    int units() {
        return (length - 1) / BUFFER_BYTES + 1;
    }
}
