package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.buffer.ShortCopy;
import java.util.Objects;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What an encoder writes to: a view that moves within its array for a few stores, where {@code wrap} takes dozens of
 * instructions. It copies short ranges inline.
 */
class MessageSlot extends UnsafeBuffer {
    private static final byte[] EMPTY = {};

    MessageSlot() {
        super(EMPTY);
    }

    final void moveTo(byte[] bytes, int offset, int length) {
        moveWithin(bytes, Objects.checkFromIndexSize(offset, length, bytes.length), length);
    }

    /** The caller has checked that the range lies in the array. */
    final void moveWithin(byte[] bytes, int offset, int length) {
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
            ShortCopy.copy(from, source.addressOffset() + sourceIndex, byteArray, addressOffset + index, length);
        } else {
            super.putBytes(index, source, sourceIndex, length);
        }
    }

    @Override
    public final void putBytes(int index, byte[] source, int sourceIndex, int length) {
        if (isShortCopy(source, index, length)) {
            Objects.checkFromIndexSize(sourceIndex, length, source.length);
            ShortCopy.copy(
                    source, BufferUtil.ARRAY_BASE_OFFSET + sourceIndex, byteArray, addressOffset + index, length);
        } else {
            super.putBytes(index, source, sourceIndex, length);
        }
    }

    /** Ranges that could overlap, or that do not fit, are left to Agrona. */
    private boolean isShortCopy(@Nullable Object from, int index, int length) {
        return ShortCopy.suits(length)
                && index >= 0
                && index <= capacity - length
                && from != byteArray
                && byteArray != null;
    }
}
