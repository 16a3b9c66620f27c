package io.verbflux.core.internal.session;

import static io.verbflux.core.internal.wire.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.Encoder;
import org.jspecify.annotations.Nullable;

/**
 * The payload at the end of an outbox, which the loop is filling. All that one more message needs is in this one
 * object, the encoder's view included: following a pointer costs as much as the rest of the work. Only the loop calls,
 * unless a method says otherwise.
 */
final class OpenFrame extends EncodeGuard {
    private static final byte[] EMPTY = {};

    private final int payloadBytes;
    private final int maxMessageBytes;

    private @Nullable Chunk chunk;
    private byte[] bytes = EMPTY;
    private int end;
    private int messages;

    /** Read without synchronization: a thread can only find itself here if it wrote that itself. */
    private @Nullable Thread writer;

    /** Whether the next message must go the long way, as the outbox is sealed or other threads have appended. */
    private volatile boolean diverted;

    OpenFrame(int payloadBytes, int maxMessageBytes) {
        this.payloadBytes = payloadBytes;
        this.maxMessageBytes = maxMessageBytes;
    }

    /** Whether this thread may simply {@link #append}, behind the loop's last message. Any thread may call. */
    boolean continuesWith(int maxLength) {
        return isWritable(maxLength) && end != 0;
    }

    /** Whether this thread may {@link #append} the frame's first message, once it has woken the host. Any thread may call. */
    boolean startsWith(int maxLength) {
        return isWritable(maxLength) && end == 0 && chunk != null;
    }

    private boolean isWritable(int maxLength) {
        return writer == Thread.currentThread() && !diverted && fits(maxLength) && !isBusy();
    }

    /** Any thread may call. */
    void divert(boolean diverted) {
        this.diverted = diverted;
    }

    boolean fits(int messageBytes) {
        return messageBytes <= payloadBytes - LENGTH_PREFIX_BYTES - end;
    }

    /** The loop is this thread. */
    void claim() {
        Thread current = Thread.currentThread();
        if (writer != current) {
            writer = current;
        }
    }

    /** Returns the message's length. It must fit. */
    <T> int append(T value, Encoder<? super T> encoder, int maxLength) {
        byte[] to = bytes;
        int at = end;
        int length = encode(value, encoder, maxLength, maxMessageBytes, to, at + LENGTH_PREFIX_BYTES);
        Chunk.putLength(to, at, length);
        end = at + LENGTH_PREFIX_BYTES + length;
        messages++;
        return length;
    }

    /** Copies a chunk of short messages if it fits behind those that are here, and returns whether it did. */
    boolean tryAppendAll(Chunk more) {
        if (chunk == null || more.end > payloadBytes - end) {
            return false;
        }
        System.arraycopy(more.bytes, 0, bytes, end, more.end);
        end += more.end;
        messages += more.messages;
        return true;
    }

    int end() {
        return end;
    }

    boolean hasChunk() {
        return chunk != null;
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
        chunk = next;
        bytes = next == null ? EMPTY : next.bytes;
        end = next == null ? 0 : next.end;
        messages = next == null ? 0 : next.messages;
        // Here and not with the first message, so that the compiler leaves it out of append, which then fits its
        // callers.
        wrap(bytes);
    }

    /** Starts again, in the same chunk. */
    void rewind() {
        end = 0;
        messages = 0;
    }
}
