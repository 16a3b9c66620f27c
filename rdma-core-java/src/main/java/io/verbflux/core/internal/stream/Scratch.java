package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.BufferClaim;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import java.lang.ref.WeakReference;
import java.util.Arrays;

/** Where a message is encoded that cannot go straight into a frame, so that no user code runs under a lock. */
final class Scratch extends BufferClaim {
    /** Weak, or a container's thread that once sent would keep this class's loader from being collected. */
    private static final ThreadLocal<WeakReference<Scratch>> OF_THREAD = new ThreadLocal<>();

    private final byte[] bytes = new byte[FrameDescriptor.BUFFER_BYTES];
    private long ownerId;
    private int dirtyBytes;

    static Scratch ofThisThread() {
        WeakReference<Scratch> kept = OF_THREAD.get();
        Scratch scratch = kept == null ? null : kept.get();
        if (scratch == null) {
            scratch = new Scratch();
            OF_THREAD.set(new WeakReference<>(scratch));
        }
        return scratch;
    }

    /** Room for one short message. An encoder may skip padding, so what another connection left here is wiped first. */
    byte[] borrow(long borrowerId, int length) {
        if (ownerId != borrowerId) {
            Arrays.fill(bytes, 0, dirtyBytes, (byte) 0);
            ownerId = borrowerId;
            dirtyBytes = 0;
        }
        dirtyBytes = Math.max(dirtyBytes, length);
        return bytes;
    }
}
