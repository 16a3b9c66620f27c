package io.verbflux.core;

import io.verbflux.core.internal.rma.RemoteRange;
import io.verbflux.core.internal.rma.RemoteRegionDescriptor;

/**
 * A range of a peer's memory, and the key to it. Immutable, and equal to another with the same range, key and rights.
 * It may be kept, but works only while its grant lasts: a later use ends the connection. Only verbflux implements it.
 */
public interface RemoteRegion {
    /**
     * A range that was described in some other way, such as by a C program. Its rights are not known here, so only the
     * peer checks them.
     *
     * @throws IllegalArgumentException if the size is negative, or the range passes the end of the address space
     */
    static RemoteRegion of(long address, int rkey, long size) {
        return RemoteRange.withAllRights(address, rkey, size);
    }

    /**
     * Carries a region with its rights, in 24 bytes. Any number of threads may share it. Decoding anything else is an
     * {@link IllegalArgumentException}.
     */
    static Codec<RemoteRegion> codec() {
        return RemoteRegionDescriptor.CODEC;
    }

    /** The size in bytes. */
    long size();

    /**
     * A part of this range, with the same key and rights.
     *
     * @throws IllegalArgumentException if the range is out of bounds
     */
    RemoteRegion slice(long offset, long length);

    /** The address of the first byte, in the peer's memory. */
    long address();

    /** The key that the peer's device checks. */
    int rkey();
}
