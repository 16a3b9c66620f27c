package io.verbflux.core.internal.session;

import java.util.Objects;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What an encoder writes to: a view that moves within its array for a few stores, where {@code wrap} takes dozens of
 * instructions. It copies short ranges in line, since the call to the JVM's routine costs more than such a copy.
 */
class MessageSlot extends UnsafeBuffer {
    private static final byte[] EMPTY = {};
    private static final int STEP_BYTES = 32;
    private static final int MAX_SHORT_BYTES = 3 * STEP_BYTES;

    MessageSlot() {
        super(EMPTY);
    }

    final void moveTo(byte[] bytes, int offset, int length) {
        // Not Objects.checkFromIndexSize, which lies too deep here for the compiler to inline.
        if ((offset | length) < 0 || length > bytes.length - offset) {
            throw new IndexOutOfBoundsException(length + " bytes at " + offset + ", in " + bytes.length);
        }
        if (byteArray != bytes) {
            wrap(bytes);
        }
        addressOffset = BufferUtil.ARRAY_BASE_OFFSET + offset;
        capacity = length;
    }

    /** Lets go of the last message's memory. */
    final void forget() {
        wrap(EMPTY);
    }

    @Override
    public final int wrapAdjustment() {
        return byteArray == null ? super.wrapAdjustment() : (int) (addressOffset - BufferUtil.ARRAY_BASE_OFFSET);
    }

    @Override
    public final void putBytes(int index, DirectBuffer source, int sourceIndex, int length) {
        byte[] from = source.byteArray();
        if (isShortCopy(from, index, length)) {
            source.boundsCheck(sourceIndex, length);
            copy(from, source.addressOffset() + sourceIndex, index, length);
        } else {
            super.putBytes(index, source, sourceIndex, length);
        }
    }

    @Override
    public final void putBytes(int index, byte[] source, int sourceIndex, int length) {
        if (isShortCopy(source, index, length)) {
            Objects.checkFromIndexSize(sourceIndex, length, source.length);
            copy(source, BufferUtil.ARRAY_BASE_OFFSET + sourceIndex, index, length);
        } else {
            super.putBytes(index, source, sourceIndex, length);
        }
    }

    /** Ranges that could overlap, or that do not fit, are left to Agrona. */
    private boolean isShortCopy(@Nullable Object from, int index, int length) {
        return length >= STEP_BYTES
                && length <= MAX_SHORT_BYTES
                && index >= 0
                && index <= capacity - length
                && from != byteArray
                && byteArray != null;
    }

    private void copy(@Nullable Object from, long fromOffset, int index, int length) {
        byte[] to = byteArray;
        long toOffset = addressOffset + index;
        step(from, fromOffset, to, toOffset);
        if (length > 2 * STEP_BYTES) {
            step(from, fromOffset + STEP_BYTES, to, toOffset + STEP_BYTES);
        }
        step(from, fromOffset + length - STEP_BYTES, to, toOffset + length - STEP_BYTES);
    }

    private static void step(@Nullable Object from, long fromOffset, byte[] to, long toOffset) {
        long first = UnsafeApi.getLong(from, fromOffset);
        long second = UnsafeApi.getLong(from, fromOffset + 8);
        long third = UnsafeApi.getLong(from, fromOffset + 16);
        long fourth = UnsafeApi.getLong(from, fromOffset + 24);
        UnsafeApi.putLong(to, toOffset, first);
        UnsafeApi.putLong(to, toOffset + 8, second);
        UnsafeApi.putLong(to, toOffset + 16, third);
        UnsafeApi.putLong(to, toOffset + 24, fourth);
    }
}
