package io.verbflux.rsocket;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.UnpooledHeapByteBuf;

/**
 * Frames are copied to and from the heap, so direct memory gains nothing. Netty's pool keeps no cache for threads that
 * are not its own and takes a lock for each buffer, which only pays for long ones.
 */
final class FrameAllocator extends AbstractByteBufAllocator {
    private static final int POOLED_FROM_BYTES = 4096;

    /** RSocket asks for a buffer of no particular size for each frame's header. It grows if it must. */
    private static final int HEADER_BYTES = 32;

    @Override
    public ByteBuf buffer() {
        return heapBuffer(HEADER_BYTES);
    }

    /**
     * One joins each frame's header and data. The leak detector watches the parts, and would else charge some requests a
     * stack trace for the whole.
     */
    @Override
    public CompositeByteBuf compositeHeapBuffer(int maxComponents) {
        return new CompositeByteBuf(this, false, maxComponents);
    }

    @Override
    protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
        return initialCapacity < POOLED_FROM_BYTES
                ? new UnpooledHeapByteBuf(this, initialCapacity, maxCapacity)
                : ByteBufAllocator.DEFAULT.heapBuffer(initialCapacity, maxCapacity);
    }

    @Override
    protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
        return ByteBufAllocator.DEFAULT.directBuffer(initialCapacity, maxCapacity);
    }

    @Override
    public boolean isDirectBufferPooled() {
        return ByteBufAllocator.DEFAULT.isDirectBufferPooled();
    }
}
