package io.verbflux.core.internal.session;

import io.verbflux.core.internal.wire.FrameDescriptor;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** Unpinned bytes: one frame's payload, or one message that is too long for a frame. */
final class Chunk {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    byte[] bytes;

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

    /** Counts the short message that was written behind the others and the room for its length. */
    void addMessage(int length) {
        putLength(bytes, end, length);
        end += FrameDescriptor.LENGTH_PREFIX_BYTES + length;
        messages++;
    }

    /** Copies short messages behind its own. */
    void addAll(Chunk more) {
        System.arraycopy(more.bytes, more.start, bytes, end, more.end - more.start);
        end += more.end - more.start;
        messages += more.messages;
    }

    /** Trades memory with an unused chunk of the same size, and takes its own content along. */
    void moveToMemoryOf(Chunk unused) {
        byte[] old = bytes;
        System.arraycopy(old, 0, unused.bytes, 0, end);
        bytes = unused.bytes;
        unused.bytes = old;
    }

    /** Copies from {@code start} to a buffer that is not a view of this chunk. */
    void copyTo(UnsafeBuffer to, int index, int length) {
        if (ShortCopy.suits(length) && start >= 0 && start <= bytes.length - length) {
            to.boundsCheck(index, length);
            ShortCopy.copy(
                    bytes, BufferUtil.ARRAY_BASE_OFFSET + start, to.byteArray(), to.addressOffset() + index, length);
        } else {
            to.putBytes(index, bytes, start, length);
        }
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
