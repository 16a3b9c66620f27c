package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.os.FileMappings;
import java.nio.ByteBuffer;
import org.agrona.BufferUtil;

/** A user's direct buffer, from its position to its limit. Holding it keeps the collector from freeing it. */
final class UserBuffer implements Backing {
    private final ByteBuffer bytes;

    UserBuffer(ByteBuffer buffer) {
        if (!buffer.isDirect()) {
            throw new IllegalArgumentException("cannot register a heap buffer of " + buffer.remaining()
                    + " bytes: the collector moves it. Use ByteBuffer.allocateDirect, FileChannel.map or allocate.");
        }
        if (!buffer.hasRemaining()) {
            throw new IllegalArgumentException("cannot register 0 bytes: the buffer's position and limit are both "
                    + buffer.limit() + ". Call clear() or flip() first.");
        }
        bytes = buffer.slice();
    }

    @Override
    public long address() {
        return BufferUtil.address(bytes);
    }

    @Override
    public long size() {
        return bytes.capacity();
    }

    @Override
    public boolean isReadOnly() {
        return bytes.isReadOnly();
    }

    @Override
    public boolean isFileBacked() {
        return FileMappings.overlap(address(), size());
    }

    @Override
    public ByteBuffer view(long offset, int length) {
        return bytes.slice((int) offset, length);
    }

    @Override
    public void release() {}
}
