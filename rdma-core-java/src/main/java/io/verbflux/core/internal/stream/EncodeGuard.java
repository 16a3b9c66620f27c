package io.verbflux.core.internal.stream;

import io.verbflux.core.Encoder;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.internal.buffer.CodecBuffer;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** Runs a user's encoder inside the bounds that it asked for. One thread uses an instance. */
public class EncodeGuard extends MessageSlot {
    /** Explains a message that is too long. */
    public interface Oversize {
        ResourceLimitException of(int lengthBytes, int limitBytes);
    }

    private final Oversize oversize;
    private boolean busy;

    /** What encoders get in place of this view, while Agrona checks no bounds. */
    private @Nullable CodecBuffer checked;

    EncodeGuard() {
        this(EncodeGuard::oversize);
    }

    public EncodeGuard(Oversize oversize) {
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

    final boolean isBusy() {
        return busy;
    }

    /** An encoder that sends would write over its own message. */
    final void checkNotNested() {
        if (busy) {
            throw new IllegalStateException("an encoder tried to send a message. Send before or after encoding.");
        }
    }

    /** The encoder sees {@code min(maxLength, limit)} bytes from {@code offset}, and nothing else. */
    public final <T> int encode(
            T value, Encoder<? super T> encoder, int maxLength, int limit, byte[] bytes, int offset) {
        moveTo(bytes, offset, Math.min(maxLength, limit));
        return encodeInPlace(value, encoder, maxLength, limit);
    }

    /** The view must be on {@code min(maxLength, limit)} bytes. */
    final <T> int encodeInPlace(T value, Encoder<? super T> encoder, int maxLength, int limit) {
        int room = capacity;
        int length;
        busy = true;
        try {
            length = DirectBuffer.SHOULD_BOUNDS_CHECK ? encoder.encode(value, this, 0) : encodeChecked(value, encoder);
        } catch (IndexOutOfBoundsException e) {
            throw maxLength > limit ? oversize.of(maxLength, limit) : outOfBounds(encoder, maxLength, e);
        } finally {
            busy = false;
        }
        if (length < 0 || length > room) {
            throw length >= 0 && length <= maxLength
                    ? oversize.of(length, limit)
                    : badLength(encoder, maxLength, length);
        }
        return length;
    }

    private <T> int encodeChecked(T value, Encoder<? super T> encoder) {
        if (checked == null) {
            checked = new CodecBuffer();
        }
        return checked.encode(value, encoder, byteArray, wrapAdjustment(), capacity);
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
