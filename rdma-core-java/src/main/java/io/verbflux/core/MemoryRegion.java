package io.verbflux.core;

import java.nio.ByteBuffer;
import java.util.concurrent.CompletionStage;
import org.agrona.concurrent.AtomicBuffer;

/**
 * Local memory that transfers can use and peers can be granted. It belongs to a runtime and to no device: it is
 * registered with a protection domain on first use there. No peer reaches it without a grant. It lives until it or its
 * runtime is closed. Any thread may call. Only verbflux implements it.
 *
 * @see RdmaRuntime#allocate
 * @see RdmaRuntime#register
 */
public interface MemoryRegion extends AutoCloseable {
    /** The size in bytes. */
    long size();

    /**
     * A part of this region, over the same memory. It ends with this region.
     *
     * @throws IllegalArgumentException if the range is out of bounds
     */
    MemoryRegion slice(long offset, long length);

    /**
     * A view of the memory. It stays safe to use after {@link #close()}.
     *
     * @throws IllegalStateException if the region is closed, is 2 GiB or larger (take a {@link #slice}), or is over a
     *     read-only buffer (use {@link #byteBuffer()})
     */
    AtomicBuffer buffer();

    /**
     * A new view of the memory, at position 0 and big-endian like any new {@code ByteBuffer}. It stays safe to use after
     * {@link #close()}.
     *
     * @throws IllegalStateException if the region is closed, or is 2 GiB or larger (take a {@link #slice})
     */
    ByteBuffer byteBuffer();

    /**
     * Completes once the transfers that use this range now, cancelled ones included, have let go of it. It does not
     * wait for a peer that holds a grant. On a closed region, it completes once the grants have ended and the memory is
     * unpinned. It never fails. It may complete on one of verbflux's own threads, which must not be blocked.
     */
    CompletionStage<Void> whenIdle();

    /**
     * Ends the region's grants, fails its transfers that are not fully posted, and unpins it after the posted ones. The
     * contents of an allocated region are unspecified from then on. It waits until the grants have ended, unless a
     * non-blocking thread calls, such as a loop or one of Reactor's parallel scheduler: there, use {@link #whenIdle()}.
     * Closing a slice, or a second time, does nothing.
     */
    @Override
    void close();
}
