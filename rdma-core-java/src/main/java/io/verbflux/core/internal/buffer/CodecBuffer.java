package io.verbflux.core.internal.buffer;

import io.verbflux.core.Encoder;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a codec is handed while Agrona's checks are off. Its own accessors are checked, but an {@link UnsafeBuffer} that
 * the codec wraps around it is not. So when it is asked where its memory is, as wrapping does, it first moves to a
 * private copy with zeros on both sides. One thread uses an instance.
 */
public final class CodecBuffer extends CheckedAtomicBuffer {
    /** How far a wrapping view can overrun, and still reach nothing but zeros. */
    static final int MARGIN_BYTES = 4096;

    private static final byte[] MARGIN = new byte[MARGIN_BYTES];
    private static final byte[] EMPTY = {};

    /** Weak, so that it is reused from message to message and yet an idle connection holds none. */
    private WeakReference<byte[]> copy = new WeakReference<>(null);

    private int copiedBytes;

    /** An empty view to wrap around what a decoder may read. It is Agrona's own while that checks bounds. */
    public static UnsafeBuffer forDecoder() {
        return DirectBuffer.SHOULD_BOUNDS_CHECK ? new UnsafeBuffer(EMPTY) : new CodecBuffer();
    }

    /** Runs the encoder on all of the target, and throws {@link IndexOutOfBoundsException} if it wrote outside. */
    <T> int encode(T value, Encoder<? super T> encoder, UnsafeBuffer target) {
        int room = target.capacity();
        wrap(target, 0, room);
        boolean clean = false;
        try {
            int length = encoder.encode(value, this, 0);
            if (isOnCopy()) {
                if (!isZeroFrom(0) || !isZeroFrom(MARGIN_BYTES + copiedBytes)) {
                    throw new IndexOutOfBoundsException("a view of its buffer wrote outside the " + room + " bytes");
                }
                target.putBytes(0, byteArray, MARGIN_BYTES, Math.min(room, copiedBytes));
            }
            clean = true;
            return length;
        } finally {
            if (!clean) {
                copy.clear();
            }
            wrap(EMPTY);
        }
    }

    @Override
    public byte[] byteArray() {
        moveToCopy();
        return super.byteArray();
    }

    @Override
    public @Nullable ByteBuffer byteBuffer() {
        moveToCopy();
        return super.byteBuffer();
    }

    @Override
    public long addressOffset() {
        moveToCopy();
        return super.addressOffset();
    }

    @Override
    public int wrapAdjustment() {
        moveToCopy();
        return super.wrapAdjustment();
    }

    @Override
    public void wrap(DirectBuffer source, int offset, int length) {
        if (source == this) {
            moveToCopy(); // or it would move when Agrona has already changed the capacity
        }
        super.wrap(source, offset, length);
    }

    private void moveToCopy() {
        if (isOnCopy()) {
            return;
        }
        int length = capacity;
        byte[] array = copy.get();
        if (array == null || length > array.length - 2 * MARGIN_BYTES) {
            array = new byte[Math.addExact(length, 2 * MARGIN_BYTES)];
            copy = new WeakReference<>(array);
        } else if (length < copiedBytes) {
            Arrays.fill(array, MARGIN_BYTES + length, MARGIN_BYTES + copiedBytes, (byte) 0);
        }
        getBytes(0, array, MARGIN_BYTES, length);
        copiedBytes = length;
        wrap(array, MARGIN_BYTES, length);
    }

    private boolean isOnCopy() {
        return byteArray != null && copy.refersTo(byteArray);
    }

    private boolean isZeroFrom(int index) {
        return Arrays.equals(byteArray, index, index + MARGIN_BYTES, MARGIN, 0, MARGIN_BYTES);
    }
}
