package io.verbflux.core.internal.buffer;

import io.verbflux.core.internal.protocol.FrameDescriptor;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.agrona.BufferUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** Unpinned bytes: one frame's payload, or one message that is too long for a frame. */
public final class Chunk {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    public byte[] bytes;

    /** The bytes from {@code start} to {@code end} are still to be sent or delivered. */
    public int start;

    public int end;

    /** Whether it holds all or part of a long message, and not length-prefixed short ones. */
    public boolean fragmented;

    /** In a received first fragment, the length of the whole message. */
    public int messageBytes;

    /** In an outbound buffer, how many short messages it holds. */
    public int messages;

    /** The outbound buffer whose messages are the only ones in it, if a pool has lent it to one. Else 0. */
    public long borrowerId;

    @Nullable
    public Chunk next;

    public Chunk(int capacityBytes) {
        bytes = new byte[capacityBytes];
    }

    public static void putLength(byte[] bytes, int at, int length) {
        INT.set(bytes, at, length);
    }

    public static int lengthAt(byte[] bytes, int at) {
        return (int) INT.get(bytes, at);
    }

    /** Counts the short message that was written behind the others and the room for its length. */
    public void addMessage(int length) {
        putLength(bytes, end, length);
        end += FrameDescriptor.LENGTH_PREFIX_BYTES + length;
        messages++;
    }

    /** Copies short messages behind its own. */
    public void addAll(Chunk more) {
        System.arraycopy(more.bytes, more.start, bytes, end, more.end - more.start);
        end += more.end - more.start;
        messages += more.messages;
    }

    /** Trades memory with an unused chunk of the same size, and takes its own content along. */
    public void moveToMemoryOf(Chunk unused) {
        byte[] old = bytes;
        System.arraycopy(old, 0, unused.bytes, 0, end);
        bytes = unused.bytes;
        unused.bytes = old;
    }

    /** Copies from {@code start} to a buffer that is not a view of this chunk. */
    public void copyTo(UnsafeBuffer to, int index, int length) {
        if (ShortCopy.suits(length) && start >= 0 && start <= bytes.length - length) {
            to.boundsCheck(index, length);
            ShortCopy.copy(
                    bytes, BufferUtil.ARRAY_BASE_OFFSET + start, to.byteArray(), to.addressOffset() + index, length);
        } else {
            to.putBytes(index, bytes, start, length);
        }
    }

    public Chunk reset(boolean fragmented) {
        this.fragmented = fragmented;
        start = 0;
        end = 0;
        messageBytes = 0;
        messages = 0;
        next = null;
        return this;
    }
}
