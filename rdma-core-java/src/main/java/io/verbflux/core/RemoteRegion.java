package io.verbflux.core;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.verbflux.core.internal.rma.RemoteRange;
import io.verbflux.core.internal.rma.RemoteRegionDescriptor;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A range of a peer's memory, and the key to it. Immutable, and equal to another with the same range of the same grant.
 * It may be kept, but works only while its grant lasts: a later use ends the connection, unless the grant was revoked
 * gracefully. Only verbflux implements it.
 */
@SuppressWarnings("exports") // Only Jackson reads its annotations.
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

    /**
     * Reads what {@link #toBytes} gave.
     *
     * @throws IllegalArgumentException for anything else
     */
    @JsonCreator
    static RemoteRegion fromBytes(byte[] bytes) {
        return codec().decode(new UnsafeBuffer(bytes), 0, bytes.length);
    }

    /**
     * The 24 bytes of {@link #codec()}, for a field in a message of your own. Jackson uses them by itself, as Base64 in
     * JSON. They hold the key, so keep them out of logs.
     */
    @JsonValue
    default byte[] toBytes() {
        byte[] bytes = new byte[RemoteRegionDescriptor.BYTES];
        codec().encode(this, new UnsafeBuffer(bytes), 0);
        return bytes;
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
