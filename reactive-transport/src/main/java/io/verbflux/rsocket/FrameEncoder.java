package io.verbflux.rsocket;

import io.netty.buffer.ByteBuf;
import io.verbflux.core.Encoder;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.agrona.MutableDirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One RSocket frame is one message, without a length prefix. It never asks for the target's array, which would cost a
 * copy where the target is off the heap. One thread at a time may call.
 *
 * <p>A frame is a composite, and writing it to a stream is the one way to reach its parts that allocates no views.
 */
final class FrameEncoder extends OutputStream implements Encoder<ByteBuf> {
    /** Netty streams a direct part through an array. From this length, views of the parts cost less than that copy. */
    private static final int VIEWS_FROM_BYTES = 4096;

    private @Nullable MutableDirectBuffer target;
    private int position;

    @Override
    public int maxLength(ByteBuf frame) {
        return frame.readableBytes();
    }

    @Override
    public int encode(ByteBuf frame, MutableDirectBuffer out, int offset) {
        int length = frame.readableBytes();
        target = out;
        position = offset;
        try {
            if (length < VIEWS_FROM_BYTES) {
                frame.getBytes(frame.readerIndex(), this, length);
            } else {
                for (ByteBuffer part : frame.nioBuffers()) {
                    out.putBytes(position, part, part.position(), part.remaining());
                    position += part.remaining();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            target = null;
        }
        return length;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        Objects.requireNonNull(target).putBytes(position, bytes, offset, length);
        position += length;
    }

    @Override
    public void write(int value) {
        Objects.requireNonNull(target).putByte(position++, (byte) value);
    }
}
