package io.verbflux.core.internal.session;

import io.verbflux.core.internal.wire.FrameDescriptor;
import java.util.Arrays;

/** Where a thread other than the loop encodes, so that no user code runs under a lock. */
final class Scratch extends EncodeGuard {
    private static final ThreadLocal<Scratch> OF_THREAD = ThreadLocal.withInitial(Scratch::new);

    private final byte[] bytes = new byte[FrameDescriptor.BUFFER_BYTES];
    private long ownerId;
    private int dirtyBytes;

    static Scratch ofThisThread() {
        return OF_THREAD.get();
    }

    /** Room for one message. An encoder may skip padding, so what another connection left here is wiped first. */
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
