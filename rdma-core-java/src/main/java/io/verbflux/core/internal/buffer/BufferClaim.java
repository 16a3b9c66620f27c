package io.verbflux.core.internal.buffer;

import io.verbflux.core.Encoder;
import io.verbflux.core.ResourceLimitException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a user's encoder on the bytes that it asked for, and is the view that it gets. Nothing counts until the caller
 * commits the length that it returns, so a failure needs no undoing. One thread uses an instance.
 */
public class BufferClaim extends UnsafeBuffer {
    /** Explains a message that is too long. */
    public interface Oversize {
        ResourceLimitException of(int lengthBytes, int limitBytes);
    }

    private static final byte[] EMPTY = {};

    protected static final int IDLE = -1;
    private static final int ENCODING = Integer.MIN_VALUE + 2;

    /** The encoder has learnt where the view is, so that it must stay there. */
    private static final int LOCATED = Integer.MIN_VALUE + 1;

    private static final int ON_COPY = Integer.MIN_VALUE;

    private final Oversize oversize;

    /** Any value above {@link #ENCODING} means idle, so a subclass can keep a length here and check both at once. */
    protected int state = IDLE;

    /** Weak, so that it is reused from message to message and yet an idle connection holds none. */
    private @Nullable WeakReference<byte[]> heapCopy;

    /** While the view is on a copy: that copy, and the bytes that it stands for. */
    private byte[] copy = EMPTY;

    private @Nullable UnsafeBuffer original;

    /** What encoders get in place of this view, while Agrona checks no bounds. */
    private @Nullable CodecBuffer checked;

    public BufferClaim() {
        this(BufferClaim::oversize);
    }

    public BufferClaim(Oversize oversize) {
        super(EMPTY);
        this.oversize = oversize;
    }

    public static <T> int maxLength(T value, Encoder<? super T> encoder) {
        int maxLength = encoder.maxLength(value);
        if (maxLength < 0) {
            throw new IllegalStateException(
                    name(encoder) + ".maxLength returned " + maxLength + "; it must be 0 or more");
        }
        return maxLength;
    }

    public final boolean isBusy() {
        return state <= ENCODING;
    }

    /** An encoder that sends would write over its own message. */
    public final void checkNotNested() {
        if (isBusy()) {
            throw new IllegalStateException("an encoder tried to send a message. Send before or after encoding.");
        }
    }

    /** The encoder sees the first {@code min(maxLength, limit)} bytes of the array, and nothing else. */
    public final <T> int encode(T value, Encoder<? super T> encoder, int maxLength, int limit, byte[] target) {
        int room = Math.min(maxLength, limit);
        Objects.checkFromIndexSize(0, room, target.length);
        if (byteArray != target) {
            wrap(target);
        }
        addressOffset = BufferUtil.ARRAY_BASE_OFFSET;
        capacity = room;
        return encodeInPlace(value, encoder, maxLength, limit);
    }

    /** The same, in a buffer, which this view does not keep reachable afterwards. */
    public final <T> int encode(T value, Encoder<? super T> encoder, int maxLength, int limit, Buffer target) {
        wrap(target.memory, 0, Math.min(maxLength, limit));
        try {
            return encodeInPlace(value, encoder, maxLength, limit);
        } finally {
            forget();
        }
    }

    /** Whether the view is on that memory, and so keeps it reachable. An encoder may have wrapped it elsewhere. */
    @SuppressWarnings("ReferenceEquality")
    protected final boolean isOn(byte @Nullable [] array, @Nullable ByteBuffer direct) {
        return byteArray == array && super.byteBuffer() == direct;
    }

    /** Lets go of the last message's memory. */
    protected final void forget() {
        wrap(EMPTY);
        copy = EMPTY;
    }

    private <T> int encodeInPlace(T value, Encoder<? super T> encoder, int maxLength, int limit) {
        int room = capacity;
        int length;
        begin();
        try {
            length = DirectBuffer.SHOULD_BOUNDS_CHECK ? encoder.encode(value, this, 0) : encodeChecked(value, encoder);
        } catch (IndexOutOfBoundsException e) {
            throw explain(e, encoder, maxLength, limit);
        } catch (Throwable t) {
            state = IDLE;
            throw t;
        }
        end(length, encoder, maxLength, limit, room);
        state = IDLE;
        return length;
    }

    /** Call it before the encoder, with the view on its room. If that throws, set {@link #state} to idle. */
    protected final void begin() {
        state = ENCODING;
    }

    /** Whether the encoder has only written. Then it has no other view of these bytes, and {@link #end} has just its length to check. */
    protected final boolean isUndisturbed() {
        return state == ENCODING;
    }

    /** Call it after the encoder, and then set {@link #state} to idle. */
    protected final void end(int length, Encoder<?> encoder, int maxLength, int limit, int room) {
        if (length < 0 || length > room) {
            state = IDLE;
            throw length >= 0 && length <= maxLength
                    ? oversize.of(length, limit)
                    : badLength(encoder, maxLength, length);
        }
        if (state == ON_COPY) {
            copyBack(length);
        }
    }

    /** Ends a claim whose encoder has left its room. */
    protected final RuntimeException explain(
            IndexOutOfBoundsException e, Encoder<?> encoder, int maxLength, int limit) {
        state = IDLE;
        return maxLength > limit ? oversize.of(maxLength, limit) : outOfBounds(encoder, maxLength, e);
    }

    /** Runs the encoder while Agrona checks no bounds. */
    protected final <T> int encodeChecked(T value, Encoder<? super T> encoder) {
        if (checked == null) {
            checked = new CodecBuffer();
        }
        state = LOCATED;
        return checked.encode(value, encoder, this);
    }

    /** Many serializers write only to arrays. One that first asks for the array gets one, at the cost of a copy. */
    @Override
    public final byte[] byteArray() {
        moveToHeap();
        return byteArray;
    }

    @Override
    public final long addressOffset() {
        locate();
        return addressOffset;
    }

    @Override
    public final @Nullable ByteBuffer byteBuffer() {
        locate();
        return super.byteBuffer();
    }

    @Override
    public final void wrap(byte[] array) {
        onWrap();
        super.wrap(array);
    }

    @Override
    public final void wrap(byte[] array, int offset, int length) {
        onWrap();
        super.wrap(array, offset, length);
    }

    @Override
    public final void wrap(ByteBuffer buffer) {
        onWrap();
        super.wrap(buffer);
    }

    @Override
    public final void wrap(ByteBuffer buffer, int offset, int length) {
        onWrap();
        super.wrap(buffer, offset, length);
    }

    @Override
    public final void wrap(DirectBuffer buffer) {
        onWrap();
        super.wrap(buffer);
    }

    @Override
    public final void wrap(DirectBuffer buffer, int offset, int length) {
        onWrap();
        super.wrap(buffer, offset, length);
    }

    @Override
    public final void wrap(long address, int length) {
        onWrap();
        super.wrap(address, length);
    }

    /** So a subclass that finds the state as it left it need not ask {@link #isOn}. */
    private void onWrap() {
        state = isBusy() ? Math.min(state, LOCATED) : IDLE;
    }

    private void locate() {
        if (state == ENCODING) {
            state = LOCATED;
        }
    }

    private void moveToHeap() {
        boolean mayMove = isUndisturbed() && byteArray == null;
        locate();
        if (!mayMove) {
            return;
        }
        int room = capacity;
        byte[] array = heapCopy == null ? null : heapCopy.get();
        if (array == null || array.length < room) {
            array = new byte[BufferPool.longCapacity(room)];
            heapCopy = new WeakReference<>(array);
        }
        original = original != null ? original : new UnsafeBuffer(EMPTY);
        original.wrap(this, 0, room);
        getBytes(0, array, 0, room);
        wrap(array, 0, room);
        copy = array;
        state = ON_COPY;
    }

    private void copyBack(int length) {
        UnsafeBuffer target = Objects.requireNonNull(original);
        target.putBytes(0, copy, 0, Math.min(length, target.capacity()));
        target.wrap(EMPTY);
        copy = EMPTY;
    }

    /** The view moves with a store to its address, where {@code wrap} would take dozens of instructions. */
    @Override
    public final int wrapAdjustment() {
        moveToHeap();
        ByteBuffer direct = super.byteBuffer();
        if (byteArray != null) {
            return (int) (addressOffset - BufferUtil.ARRAY_BASE_OFFSET);
        }
        return direct == null ? 0 : (int) (addressOffset - BufferUtil.address(direct));
    }

    @Override
    public final void putBytes(int index, DirectBuffer source, int sourceIndex, int length) {
        long fromOffset = source.addressOffset() + sourceIndex;
        byte[] from = source.byteArray();
        if (isUndisturbed() && ShortCopy.fits(source.capacity(), sourceIndex, capacity, index, length)) {
            ShortCopy.copy(from, fromOffset, byteArray, addressOffset + index, length);
        } else if (isLongCopy(from, source.byteBuffer(), fromOffset, index, length)) {
            source.boundsCheck(sourceIndex, length);
            LongCopy.copy(from, source.byteBuffer(), fromOffset, addressOffset + index, length);
        } else {
            super.putBytes(index, source, sourceIndex, length);
        }
    }

    @Override
    public final void putBytes(int index, byte[] source) {
        putBytes(index, source, 0, source.length);
    }

    @Override
    public final void putBytes(int index, byte[] source, int sourceIndex, int length) {
        long fromOffset = BufferUtil.ARRAY_BASE_OFFSET + sourceIndex;
        if (isUndisturbed() && ShortCopy.fits(source.length, sourceIndex, capacity, index, length)) {
            ShortCopy.copy(source, fromOffset, byteArray, addressOffset + index, length);
        } else if (isLongCopy(source, null, fromOffset, index, length)) {
            Objects.checkFromIndexSize(sourceIndex, length, source.length);
            LongCopy.copy(source, null, fromOffset, addressOffset + index, length);
        } else {
            super.putBytes(index, source, sourceIndex, length);
        }
    }

    private boolean isLongCopy(
            byte @Nullable [] array, @Nullable ByteBuffer buffer, long fromOffset, int index, int length) {
        return byteArray == null
                && LongCopy.suits(array, buffer, length)
                && index >= 0
                && index <= capacity - length
                && (array != null || Math.abs(fromOffset - addressOffset - index) >= length);
    }

    private static ResourceLimitException oversize(int length, int limit) {
        return new ResourceLimitException(
                "a message of " + length + " bytes is over this connection's limit of " + limit
                        + ". Raise maxMessageBytes on both ends (and maxBufferedBytes to twice that, or if they are"
                        + " raw their receiveBuffers), or send it in parts.");
    }

    private static IllegalStateException outOfBounds(Encoder<?> encoder, int maxLength, IndexOutOfBoundsException e) {
        return new IllegalStateException(
                name(encoder) + " went out of bounds (" + e.getMessage() + ") after its maxLength asked for "
                        + maxLength + " bytes. Make maxLength cover all that encode writes.",
                e);
    }

    private static IllegalStateException badLength(Encoder<?> encoder, int maxLength, int length) {
        return new IllegalStateException(
                name(encoder) + ".encode returned the length " + length + ", but its maxLength was " + maxLength
                        + ". Return the bytes written, and make maxLength cover them.");
    }

    private static String name(Encoder<?> encoder) {
        return "the encoder " + encoder.getClass().getName();
    }
}
