package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import io.verbflux.core.internal.buffer.Chunk;
import org.agrona.BufferUtil;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/**
 * The payload at the end of an outbound buffer, which the loop is filling. All that one more message needs is in this
 * one object, the encoder's view included: following a pointer costs as much as the rest of the work. Only the loop
 * calls, unless a method says otherwise.
 */
final class OpenFrame extends EncodeGuard {
    private static final byte[] EMPTY = {};

    private final int payloadBytes;
    private final int maxMessageBytes;

    private @Nullable Chunk chunk;
    private byte[] bytes = EMPTY;
    private int end;

    /** The last offset at which a length prefix fits in {@link #bytes}. */
    private int limit = -LENGTH_PREFIX_BYTES;

    private int messages;

    /** Read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread writer;

    /**
     * Whether the next message must go the long way, as the outbound buffer is sealed or other threads have appended.
     */
    private volatile boolean diverted;

    OpenFrame(int payloadBytes, int maxMessageBytes) {
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
    }

    /** Whether this thread may {@link #append} now. Any thread may call. */
    boolean takes(int maxLength) {
        return !diverted && writer == Thread.currentThread() && fits(maxLength) && !isBusy();
    }

    /** Any thread may call. */
    void divert(boolean diverted) {
        this.diverted = diverted;
    }

    /** This is the bounds check for {@link #append}. The length is not negative. */
    boolean fits(int messageBytes) {
        return messageBytes <= limit - end;
    }

    /** The loop is this thread. */
    void claim() {
        Thread current = Thread.currentThread();
        if (writer != current) {
            writer = current;
        }
    }

    /** Returns the message's length. It must {@linkplain #fits fit}. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        byte[] to = bytes;
        int at = end;
        moveWithin(to, at + LENGTH_PREFIX_BYTES, Math.min(maxLength, maxMessageBytes));
        int length = encodeInPlace(value, encoder, maxLength, maxMessageBytes);
        UnsafeApi.putInt(to, BufferUtil.ARRAY_BASE_OFFSET + at, length);
        end = at + LENGTH_PREFIX_BYTES + length;
        messages++;
        return length;
    }

    /** Copies a chunk of short messages if it fits behind those that are here, and returns whether it did. */
    boolean tryAppendAll(Chunk more) {
        Chunk own = peek();
        if (own == null || more.end > payloadBytes - end) {
            return false;
        }
        own.addAll(more);
        end = own.end;
        messages = own.messages;
        return true;
    }

    int end() {
        return end;
    }

    /** Its chunk, with the counts brought up to date. */
    @Nullable
    Chunk peek() {
        if (chunk != null) {
            chunk.end = end;
            chunk.messages = messages;
        }
        return chunk;
    }

    /** Goes on in {@code next}, behind what that holds. */
    void switchTo(@Nullable Chunk next) {
        if (next != null && next.bytes.length < payloadBytes) {
            throw new IllegalArgumentException("a chunk of " + next.bytes.length + " bytes, for " + payloadBytes);
        }
        limit = (next == null ? 0 : payloadBytes) - LENGTH_PREFIX_BYTES;
        chunk = next;
        bytes = next == null ? EMPTY : next.bytes;
        end = next == null ? 0 : next.end;
        messages = next == null ? 0 : next.messages;
        // Here and not with the first message, so that the compiler leaves it out of append.
        wrap(bytes);
    }

    /** Starts again, in the same chunk. */
    void rewind() {
        end = 0;
        messages = 0;
    }
}
