package io.verbflux.core;

import io.verbflux.core.internal.buffer.Bounds;
import io.verbflux.core.internal.stream.ArrayCodec;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.function.Function;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/** Codecs for common types. They copy, so their values may be kept, and any number of threads may share them. */
public final class Codecs {
    private static final Codec<byte[]> BYTES = new Bytes();
    private static final Codec<String> UTF8 = new Utf8();
    private static final Codec<Long> INT64 = new Int64();

    private static final Codec<ByteBuffer> BYTE_BUFFER = new Buffers();

    private Codecs() {}

    /** A message is the array's bytes. */
    public static Codec<byte[]> bytes() {
        return BYTES;
    }

    /** A message is the text in UTF-8. Malformed input is replaced, as {@link String} does it. */
    public static Codec<String> utf8() {
        return UTF8;
    }

    /** A message is eight little-endian bytes. Decoding any other length is an {@link IllegalArgumentException}. */
    public static Codec<Long> int64() {
        return INT64;
    }

    /** A message is a buffer's remaining bytes. Encoding leaves its position alone, and decoding makes a new one. */
    public static Codec<ByteBuffer> byteBuffer() {
        return BYTE_BUFFER;
    }

    /**
     * A codec for a serializer that works on arrays. A value is serialized once each time that it is sent. Only a
     * request that waits for room while the heap runs short is serialized again. {@code fromBytes} may keep its array. Threads may
     * share the codec if they may share the functions.
     */
    public static <T> Codec<T> of(Function<? super T, byte[]> toBytes, Function<byte[], ? extends T> fromBytes) {
        return new ArrayCodec<>(
                Objects.requireNonNull(toBytes, "toBytes"), Objects.requireNonNull(fromBytes, "fromBytes"));
    }

    private static final class Buffers implements Codec<ByteBuffer> {
        @Override
        public int maxLength(ByteBuffer value) {
            return value.remaining();
        }

        @Override
        public int encode(ByteBuffer value, MutableDirectBuffer out, int offset) {
            int length = value.remaining();
            Bounds.checkWrite(out, offset, length);
            out.putBytes(offset, value, value.position(), length);
            return length;
        }

        @Override
        public ByteBuffer decode(DirectBuffer in, int offset, int length) {
            return ByteBuffer.wrap(BYTES.decode(in, offset, length));
        }
    }

    private static final class Bytes implements Codec<byte[]> {
        @Override
        public int maxLength(byte[] value) {
            return value.length;
        }

        @Override
        public int encode(byte[] value, MutableDirectBuffer out, int offset) {
            Bounds.checkWrite(out, offset, value.length);
            out.putBytes(offset, value);
            return value.length;
        }

        @Override
        public byte[] decode(DirectBuffer in, int offset, int length) {
            Bounds.checkRead(in, offset, length);
            byte[] value = new byte[length];
            in.getBytes(offset, value);
            return value;
        }
    }

    private static final class Utf8 implements Codec<String> {
        private static final int SHORT_TEXT_CHARS = 64;

        @Override
        public int maxLength(String value) {
            if (value.length() <= SHORT_TEXT_CHARS) {
                return 3 * value.length();
            }
            long length = value.length();
            for (int i = 0; i < value.length(); i++) {
                char c = value.charAt(i);
                if (c >= 0x80) {
                    length += c < 0x800 || Character.isSurrogate(c) ? 1 : 2;
                }
            }
            return (int) Math.min(length, Integer.MAX_VALUE);
        }

        @Override
        public int encode(String value, MutableDirectBuffer out, int offset) {
            return BYTES.encode(value.getBytes(StandardCharsets.UTF_8), out, offset);
        }

        @Override
        public String decode(DirectBuffer in, int offset, int length) {
            return new String(BYTES.decode(in, offset, length), StandardCharsets.UTF_8);
        }
    }

    private static final class Int64 implements Codec<Long> {
        @Override
        public int maxLength(Long value) {
            return Long.BYTES;
        }

        @Override
        public int encode(Long value, MutableDirectBuffer out, int offset) {
            Bounds.checkWrite(out, offset, Long.BYTES);
            out.putLong(offset, value, ByteOrder.LITTLE_ENDIAN);
            return Long.BYTES;
        }

        @Override
        public Long decode(DirectBuffer in, int offset, int length) {
            if (length != Long.BYTES) {
                throw new IllegalArgumentException("Codecs.int64() needs a message of 8 bytes, but this one has "
                        + length + ". Decode with the codec that the sender used.");
            }
            Bounds.checkRead(in, offset, Long.BYTES);
            return in.getLong(offset, ByteOrder.LITTLE_ENDIAN);
        }
    }
}
