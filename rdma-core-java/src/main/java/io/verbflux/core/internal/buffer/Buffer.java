package io.verbflux.core.internal.buffer;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import java.util.Arrays;
import java.util.Objects;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Memory for one frame's payload of length-prefixed messages, or for one long message. It is on the heap, or registered
 * and part of an {@link Arena}. One thread at a time has it.
 */
public final class Buffer {
    /** Just this buffer. */
    public final UnsafeBuffer memory;

    /** Whether it is for one long message. */
    public final boolean isLong;

    /** The bytes from {@code start} to {@code end} are still to be sent or delivered. */
    public int start;

    public int end;

    /** On the sending side, how many messages it holds. */
    public int messages;

    /** The connection whose bytes are the only ones in it, or {@link BufferPool#NO_OWNER}. */
    long ownerId;

    /** Whether it came back to its pool since the last trim. */
    boolean isRecent;

    final @Nullable Arena arena;

    @Nullable
    Buffer nextInArena;

    /** The next in a {@link BufferList}. */
    @Nullable
    Buffer next;

    Buffer(int capacityBytes, boolean isLong) {
        this.memory = new UnsafeBuffer(new byte[capacityBytes]);
        this.isLong = isLong;
        this.arena = null;
    }

    Buffer(Arena arena) {
        this.memory = new UnsafeBuffer(arena.memory(), 0, 0);
        this.isLong = true;
        this.arena = arena;
    }

    public int capacityBytes() {
        return memory.capacity();
    }

    public boolean isRegistered() {
        return arena != null;
    }

    /** The key of its arena. It must be registered. */
    public int key() {
        return Objects.requireNonNull(arena).key();
    }

    /** Copies bytes behind those that it holds. */
    public void append(DirectBuffer from, int offset, int length) {
        memory.putBytes(end, from, offset, length);
        end += length;
    }

    /** Copies a short message, after its length, from the start of an array. */
    public void appendMessage(byte[] from, int length) {
        memory.boundsCheck(end, LENGTH_PREFIX_BYTES + length);
        byte[] array = memory.byteArray();
        long at = memory.addressOffset() + end;
        UnsafeApi.putInt(array, at, length);
        if (ShortCopy.fits(from.length, 0, memory.capacity(), end + LENGTH_PREFIX_BYTES, length)) {
            ShortCopy.copy(from, BufferUtil.ARRAY_BASE_OFFSET, array, at + LENGTH_PREFIX_BYTES, length);
        } else {
            memory.putBytes(end + LENGTH_PREFIX_BYTES, from, 0, length);
        }
        end += LENGTH_PREFIX_BYTES + length;
        messages++;
    }

    /** Fills a heap buffer with zeros. */
    public void wipe() {
        Arrays.fill(memory.byteArray(), (byte) 0);
    }

    Buffer reset() {
        start = 0;
        end = 0;
        messages = 0;
        next = null;
        return this;
    }
}
