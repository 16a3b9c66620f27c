package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.PACKET_PAYLOAD_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferClaim;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The payload that the loop is filling, in a send buffer or on the heap. All that one more message needs is in this one
 * object, the encoder's view included: following a pointer costs as much as the rest of the work. Between messages, {@link
 * #state} is the longest that {@link #takes} allows. Only the loop calls, unless a method says otherwise.
 */
sealed class OpenFrame extends BufferClaim permits ThreadRing.Frame {
    /** A message of this length may take a frame into a second packet, as the first would else be left too empty. */
    static final int SPILL_FROM_BYTES = 256;

    private static final int RUN_HEADER_BYTES = LENGTH_PREFIX_BYTES + Long.BYTES;
    private static final long NO_RUN = -1;

    private final int payloadBytes;
    private final int maxMessageBytes;

    private boolean isOpen;

    /** The memory. These change only when they must, as G1 makes each store of a reference costly with many streams. */
    private byte @Nullable [] array;

    private @Nullable ByteBuffer direct;

    /** Where the payload starts, where it ends so far, and how far {@link #takes} lets it grow: one packet at most. */
    private long start;

    private long cursor;
    private long limit;
    private int messages;

    /** The last run: its header, where its length is, and where it ends. It can grow while that is the cursor. */
    private long runHeader;

    private long runAt;
    private long runEnd = NO_RUN;

    /** The loop's thread. It is null while messages must go the long way: after other threads', or once sealed. */
    private volatile @Nullable Thread writer;

    OpenFrame(int payloadBytes, int maxMessageBytes) {
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
    }

    /** The rule for packing: whether a message belongs behind {@code end} bytes of others. */
    static boolean packs(int messageBytes, int end, int payloadBytes) {
        int limitBytes = messageBytes < SPILL_FROM_BYTES ? Math.min(payloadBytes, PACKET_PAYLOAD_BYTES) : payloadBytes;
        return messageBytes <= limitBytes - LENGTH_PREFIX_BYTES - end;
    }

    /** Whether this thread may {@link #append} now, behind another message. Any thread may call. */
    boolean takes(int maxLength) {
        return isWriter() && maxLength <= state;
    }

    /** Any thread may call. */
    @SuppressWarnings("ReferenceEquality")
    boolean isWriter() {
        return writer == Thread.currentThread();
    }

    /** Any thread may call, under the lock of the {@link ConcurrentOutboundBuffer}. */
    void setWriter(@Nullable Thread thread) {
        writer = thread;
    }

    /** This is the bounds check for {@link #append}. The length is not negative. */
    boolean fits(int messageBytes) {
        return isOpen && packs(messageBytes, end(), payloadBytes);
    }

    /** Readies the view for an {@link #append} that it does not {@linkplain #takes take} by itself, and says if that fits. */
    boolean prepare(int room) {
        checkNotNested();
        boolean fits = fits(room);
        if (fits) {
            restoreView();
        }
        return fits;
    }

    /** Whether this thread may {@link #append} a message after all, which this frame has not {@linkplain #takes taken}. Any thread may call. */
    boolean tryMakeRoom(int messageBytes) {
        return false;
    }

    /** Whether its stream has room for a message. A ring's thread asks only once for each frame. Any thread may call. */
    boolean hasRoomFor(Writability writability) {
        return writability.tryAcquire();
    }

    /**
     * Returns the message's length, or in a ring perhaps {@link OutboundBuffer#SEALED}.
     *
     * @param room the smaller of its maxLength and the limit
     * @param isInSend whether it is a send's, whose end will say if it went out, so that this call promises nothing
     */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength, int room, boolean isInSend) {
        long at = cursor + LENGTH_PREFIX_BYTES;
        addressOffset = at;
        capacity = room;
        int length;
        begin();
        try {
            // Called from here, as the compiler inlines only so deep, and an encoder's own calls need those levels.
            length = DirectBuffer.SHOULD_BOUNDS_CHECK ? encoder.encode(value, this, 0) : encodeChecked(value, encoder);
        } catch (IndexOutOfBoundsException e) {
            throw explain(e, encoder, maxLength, maxMessageBytes);
        } catch (Throwable t) {
            state = IDLE;
            throw t;
        }
        if (!isUndisturbed() || (length | (room - length)) < 0) {
            end(length, encoder, maxLength, maxMessageBytes, room);
            restoreView();
        }
        UnsafeApi.putInt(array, at - LENGTH_PREFIX_BYTES, length);
        cursor = at + length;
        state = (int) (limit - (at + length));
        messages++;
        return length;
    }

    /** Whether this thread may {@link #appendToRun} now. Any thread may call. */
    boolean takesInRun(long header, int maxLength) {
        return takes(maxLength) && endsWithRun(header);
    }

    boolean endsWithRun(long header) {
        return ((cursor ^ runEnd) | (header ^ runHeader)) == 0;
    }

    <T> void appendToRun(T value, Encoder<? super T> encoder, int maxLength) {
        append(value, encoder, maxLength, maxLength, false);
        messages--;
        endRun();
    }

    /** Begins an empty run, if there is room for such a value in it. */
    boolean tryBeginRun(long header, int maxLength) {
        if (!takes(maxLength) || maxLength > state - RUN_HEADER_BYTES) {
            return false;
        }
        UnsafeApi.putLong(array, cursor + LENGTH_PREFIX_BYTES, header);
        runHeader = header;
        runAt = cursor;
        cursor += RUN_HEADER_BYTES;
        messages++;
        endRun();
        return true;
    }

    private void endRun() {
        runEnd = cursor;
        UnsafeApi.putInt(array, runAt, (int) (cursor - runAt) - LENGTH_PREFIX_BYTES);
    }

    /** Copies short messages if they fit behind those that are here, and returns whether it did. */
    boolean tryAppendAll(Buffer more) {
        if (end() == 0 || !fits(more.end - LENGTH_PREFIX_BYTES)) {
            return false;
        }
        UnsafeApi.copyMemory(more.memory.byteArray(), more.memory.addressOffset(), array, cursor, more.end);
        cursor += more.end;
        state = IDLE;
        messages += more.messages;
        return true;
    }

    int end() {
        return (int) (cursor - start);
    }

    int messages() {
        return messages;
    }

    /** Goes on in the payload at that offset, behind what is there. */
    @SuppressWarnings("ReferenceEquality")
    void moveTo(UnsafeBuffer target, int payloadOffset, int usedBytes, int usedMessages) {
        Objects.checkFromIndexSize(payloadOffset, payloadBytes, target.capacity());
        isOpen = true;
        if (array != target.byteArray() || direct != target.byteBuffer()) {
            array = target.byteArray();
            direct = target.byteBuffer();
        }
        start = target.addressOffset() + payloadOffset;
        cursor = start + usedBytes;
        limit = start + Math.min(Math.min(payloadBytes, PACKET_PAYLOAD_BYTES), maxMessageBytes) - LENGTH_PREFIX_BYTES;
        messages = usedMessages;
        runEnd = NO_RUN;
        restoreView();
    }

    /** Lets {@link #takes} allow a message in a frame that was just opened. */
    void allowFirst() {
        state = (int) (limit - cursor);
    }

    /** An encoder may have wrapped it elsewhere, even after it has returned. */
    private void restoreView() {
        if (isOn(array, direct)) {
            return;
        }
        if (array != null) {
            wrap(array);
        } else {
            wrap(Objects.requireNonNull(direct));
        }
        capacity = 0; // or a view that was kept would reach other connections' send buffers
    }

    /** Takes nothing until the next {@link #moveTo}. */
    void close() {
        isOpen = false;
        state = IDLE;
        cursor = start;
        messages = 0;
    }

    /** Keeps no memory reachable. It must be closed. */
    void trim() {
        array = null;
        direct = null;
        forget();
    }
}
