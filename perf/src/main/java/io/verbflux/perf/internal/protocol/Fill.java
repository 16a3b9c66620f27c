package io.verbflux.perf.internal.protocol;

import io.verbflux.core.MemoryRegion;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.AtomicBuffer;

/** Contents for a region, in which each byte depends on its offset. So a transfer of the wrong bytes shows. */
public enum Fill {
    /** What the server puts in a new region. */
    SERVER,
    /** What a client writes. */
    CLIENT;

    private static final long MULTIPLIER = 0x9e3779b97f4a7c15L;

    /** A buffer covers less than 2 GiB, and a region may be larger. */
    private static final int CHUNK_BYTES = 1 << 30;

    public void applyTo(MemoryRegion region) {
        for (long start = 0; start < region.size(); start += CHUNK_BYTES) {
            AtomicBuffer chunk = chunk(region, start);
            for (int i = 0; i < chunk.capacity(); i++) {
                chunk.putByte(i, byteAt(start + i));
            }
        }
    }

    /** Fails unless {@code copy} holds what a filled region has from {@code origin} on. */
    public void verify(MemoryRegion copy, long origin) {
        for (long start = 0; start < copy.size(); start += CHUNK_BYTES) {
            verify(chunk(copy, start), origin + start);
        }
    }

    public void verify(DirectBuffer copy, long origin) {
        for (int i = 0; i < copy.capacity(); i++) {
            if (copy.getByte(i) != byteAt(origin + i)) {
                throw new IllegalStateException(
                        "byte " + (origin + i) + " of the server's region did not arrive intact");
            }
        }
    }

    public byte byteAt(long offset) {
        byte value = (byte) (((offset + 1) * MULTIPLIER) >>> 56);
        return this == SERVER ? value : (byte) ~value;
    }

    private static AtomicBuffer chunk(MemoryRegion region, long start) {
        return region.slice(start, Math.min(CHUNK_BYTES, region.size() - start)).buffer();
    }
}
