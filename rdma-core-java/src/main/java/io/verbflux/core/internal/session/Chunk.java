package io.verbflux.core.internal.session;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** Unpinned bytes: one frame's payload, or one message that is too long for a frame. */
final class Chunk {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    final byte[] bytes;

    /** The bytes from {@code start} to {@code end} are still to be sent or delivered. */
    int start;

    int end;

    /** Whether it holds all or part of a long message, and not length-prefixed short ones. */
    boolean fragmented;

    /** In a received first fragment, the length of the whole message. */
    int messageBytes;

    /** In an outbox, how many short messages it holds. */
    int messages;

    /** The outbox whose messages are the only ones in it, if a pool has lent it to one. Else 0. */
    long borrowerId;

    @Nullable
    Chunk next;

    Chunk(int capacityBytes) {
        bytes = new byte[capacityBytes];
    }

    static void putLength(byte[] bytes, int at, int length) {
        INT.set(bytes, at, length);
    }

    static int lengthAt(byte[] bytes, int at) {
        return (int) INT.get(bytes, at);
    }

    Chunk reset(boolean fragmented) {
        this.fragmented = fragmented;
        start = 0;
        end = 0;
        messageBytes = 0;
        messages = 0;
        next = null;
        return this;
    }
}
