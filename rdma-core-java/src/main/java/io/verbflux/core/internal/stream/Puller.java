package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.Buffer;
import org.jspecify.annotations.Nullable;

/** Reads a peer's long messages into registered memory. Only the loop calls. */
public interface Puller {
    /**
     * Begins to read, or returns null if there is no registered memory now. The buffer's {@code end} grows to the length
     * as the bytes land, which calls for a pump. It then goes back through {@link BufferPool#give}.
     */
    @Nullable
    Buffer tryPull(long address, int rkey, int length);

    /** Takes back a buffer that has not filled yet, once the device is done with it. */
    void abandon(Buffer buffer);
}
