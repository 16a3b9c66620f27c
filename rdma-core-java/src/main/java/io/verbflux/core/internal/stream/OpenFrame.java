package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.PACKET_PAYLOAD_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferClaim;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The payload that the loop is filling, in a send buffer or on the heap. All that one more message needs is in this one
 * object, the encoder's view included: following a pointer costs as much as the rest of the work. Only the loop calls,
 * unless a method says otherwise.
 */
@SuppressWarnings("ReferenceEquality")
final class OpenFrame extends BufferClaim {
    /** A message of this length may take a frame into a second packet, as the first would else be left too empty. */
    private static final int SPILL_FROM_BYTES = 256;

    private static final UnsafeBuffer NOWHERE = new UnsafeBuffer(new byte[0]);

    private final int payloadBytes;
    private final int maxMessageBytes;

    private UnsafeBuffer memory = NOWHERE;
    private int offset;
    private byte @Nullable [] array;
    private @Nullable ByteBuffer direct;
    private long address;

    private int end;
    private int messages;

    /** The last offset at which a length prefix fits in the first packet. */
    private int limit = -LENGTH_PREFIX_BYTES;

    /** Read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread writer;

    /** Whether the next message must go the long way, as the stream is sealed or other threads have appended. */
    private volatile boolean diverted;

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
        return !diverted && writer == Thread.currentThread() && maxLength <= limit - end && end != 0 && !isBusy();
    }

    /** Any thread may call. */
    void divert(boolean diverted) {
        this.diverted = diverted;
    }

    /** This is the bounds check for {@link #append}. The length is not negative. */
    boolean fits(int messageBytes) {
        return memory != NOWHERE && packs(messageBytes, end, payloadBytes);
    }

    /** Returns the message's length. It must {@linkplain #fits fit}. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        if (byteArray != array || byteBuffer() != direct) {
            wrap(memory);
        }
        long at = address + end;
        addressOffset = at + LENGTH_PREFIX_BYTES;
        capacity = Math.min(maxLength, maxMessageBytes);
        int length = encodeInPlace(value, encoder, maxLength, maxMessageBytes);
        UnsafeApi.putInt(array, at, length);
        end += LENGTH_PREFIX_BYTES + length;
        messages++;
        return length;
    }

    /** Copies short messages if they fit behind those that are here, and returns whether it did. */
    boolean tryAppendAll(Buffer more) {
        boolean fits = end != 0 && fits(more.end - LENGTH_PREFIX_BYTES);
        if (fits) {
            memory.putBytes(offset + end, more.memory, 0, more.end);
            end += more.end;
            messages += more.messages;
        }
        return fits;
    }

    int end() {
        return end;
    }

    int messages() {
        return messages;
    }

    /** Goes on in the payload at that offset, behind what is there. The loop is this thread. */
    void moveTo(UnsafeBuffer target, int payloadOffset, int usedBytes, int usedMessages) {
        Objects.checkFromIndexSize(payloadOffset, payloadBytes, target.capacity());
        memory = target;
        offset = payloadOffset;
        array = target.byteArray();
        direct = target.byteBuffer();
        address = target.addressOffset() + payloadOffset;
        limit = Math.min(payloadBytes, PACKET_PAYLOAD_BYTES) - LENGTH_PREFIX_BYTES;
        end = usedBytes;
        messages = usedMessages;
        Thread current = Thread.currentThread();
        if (writer != current) {
            writer = current;
        }
        // Here and not with the first message, so that the compiler leaves it out of append.
        if (byteArray != array || byteBuffer() != direct) {
            wrap(target);
        }
    }

    /** Takes nothing until the next {@link #moveTo}. */
    void close() {
        memory = NOWHERE;
        limit = -LENGTH_PREFIX_BYTES;
        end = 0;
        messages = 0;
    }

    /** Keeps no memory reachable. It must be closed. */
    void trim() {
        array = null;
        direct = null;
        forget();
    }
}
