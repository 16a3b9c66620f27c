package io.verbflux.core.internal.buffer;

import io.verbflux.core.internal.jni.NativeCopy;
import io.verbflux.core.internal.jni.SharedMemory;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import org.agrona.BufferUtil;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * Copies a long range into an arena in C. The JVM's loop first fetches each cache line from whoever read it last. The C
 * library's string instruction does not on some processors, and elsewhere the copy goes past the cache while that measures
 * faster. Between distant cores, either is twice as fast.
 */
final class LongCopy {
    private static final int MIN_BYTES = 16 << 10;

    /** The C library changes to a loop for much longer ranges. */
    private static final int PIECE_BYTES = 64 << 10;

    /** The start of a longer range has left the shared cache by the time that it is read. */
    private static final int MAX_CACHED_BYTES = 8 << 20;
    /** The field that tells a mapped file from other direct buffers. */
    private static final long FILE_OFFSET = UnsafeApi.objectFieldOffset(MappedByteBuffer.class, "fd");

    private static final Class<?> DIRECT = ByteBuffer.allocateDirect(0).getClass();

    /** The fields for the buffer that a slice is of, and for what frees memory that the JDK has allocated or mapped. */
    private static final long ROOT_OFFSET = UnsafeApi.objectFieldOffset(DIRECT, "att");

    private static final long CLEANER_OFFSET = UnsafeApi.objectFieldOffset(DIRECT, "cleaner");

    private LongCopy() {}

    /** Whether it can copy that much from an array, or else from that buffer. A mapped file is left to the JVM. */
    static boolean suits(byte @Nullable [] array, @Nullable ByteBuffer buffer, int length) {
        return length >= MIN_BYTES && (array != null || (buffer != null && isNoFile(buffer)));
    }

    /** Any library can wrap a mapping in a buffer, so only the JDK's own allocations and arenas are trusted. */
    private static boolean isNoFile(ByteBuffer buffer) {
        if (!DIRECT.isInstance(buffer) || UnsafeApi.getReference(buffer, FILE_OFFSET) != null) {
            return false;
        }
        Object attached = UnsafeApi.getReference(buffer, ROOT_OFFSET);
        ByteBuffer root = DIRECT.isInstance(attached) ? (ByteBuffer) attached : buffer;
        return UnsafeApi.getReference(root, CLEANER_OFFSET) != null || SharedMemory.startsAt(BufferUtil.address(root));
    }

    /** The caller has checked that it {@link #suits}, and that the ranges exist and do not overlap. */
    static void copy(byte @Nullable [] array, @Nullable ByteBuffer buffer, long fromOffset, long to, int length) {
        boolean outgrowsCache = length > MAX_CACHED_BYTES;
        try {
            for (int done = 0, piece; done < length; done += piece) {
                piece = Math.min(PIECE_BYTES, length - done);
                if (array != null) {
                    NativeCopy.fromArray(
                            array,
                            (int) (fromOffset - BufferUtil.ARRAY_BASE_OFFSET) + done,
                            to + done,
                            piece,
                            outgrowsCache);
                } else {
                    NativeCopy.fromMemory(fromOffset + done, to + done, piece, outgrowsCache);
                }
            }
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }
}
