package io.verbflux.core.internal.buffer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.agrona.AsciiEncoding.digitCount;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Makes the checks that {@code -Dagrona.disable.bounds.checks=true} takes out of {@link MutableDirectBuffer}'s
 * accessors. Agrona has no single method to override for that. An accessor that is missing here only calls others.
 */
abstract class CheckedBuffer extends UnsafeBuffer {
    @Override
    public void wrap(byte[] source, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, source.length);
        super.wrap(source, offset, length);
    }

    @Override
    public void wrap(ByteBuffer source, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, source.capacity());
        super.wrap(source, offset, length);
    }

    @Override
    public void wrap(DirectBuffer source, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, source.capacity());
        super.wrap(source, offset, length);
    }

    @Override
    public long getLong(int index) {
        boundsCheck(index, Long.BYTES);
        return super.getLong(index);
    }

    @Override
    public void putLong(int index, long value) {
        boundsCheck(index, Long.BYTES);
        super.putLong(index, value);
    }

    @Override
    public long getLong(int index, ByteOrder order) {
        boundsCheck(index, Long.BYTES);
        return super.getLong(index, order);
    }

    @Override
    public void putLong(int index, long value, ByteOrder order) {
        boundsCheck(index, Long.BYTES);
        super.putLong(index, value, order);
    }

    @Override
    public int getInt(int index) {
        boundsCheck(index, Integer.BYTES);
        return super.getInt(index);
    }

    @Override
    public void putInt(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        super.putInt(index, value);
    }

    @Override
    public int getInt(int index, ByteOrder order) {
        boundsCheck(index, Integer.BYTES);
        return super.getInt(index, order);
    }

    @Override
    public void putInt(int index, int value, ByteOrder order) {
        boundsCheck(index, Integer.BYTES);
        super.putInt(index, value, order);
    }

    @Override
    public double getDouble(int index) {
        boundsCheck(index, Double.BYTES);
        return super.getDouble(index);
    }

    @Override
    public void putDouble(int index, double value) {
        boundsCheck(index, Double.BYTES);
        super.putDouble(index, value);
    }

    @Override
    public double getDouble(int index, ByteOrder order) {
        boundsCheck(index, Double.BYTES);
        return super.getDouble(index, order);
    }

    @Override
    public void putDouble(int index, double value, ByteOrder order) {
        boundsCheck(index, Double.BYTES);
        super.putDouble(index, value, order);
    }

    @Override
    public float getFloat(int index) {
        boundsCheck(index, Float.BYTES);
        return super.getFloat(index);
    }

    @Override
    public void putFloat(int index, float value) {
        boundsCheck(index, Float.BYTES);
        super.putFloat(index, value);
    }

    @Override
    public float getFloat(int index, ByteOrder order) {
        boundsCheck(index, Float.BYTES);
        return super.getFloat(index, order);
    }

    @Override
    public void putFloat(int index, float value, ByteOrder order) {
        boundsCheck(index, Float.BYTES);
        super.putFloat(index, value, order);
    }

    @Override
    public short getShort(int index) {
        boundsCheck(index, Short.BYTES);
        return super.getShort(index);
    }

    @Override
    public void putShort(int index, short value) {
        boundsCheck(index, Short.BYTES);
        super.putShort(index, value);
    }

    @Override
    public short getShort(int index, ByteOrder order) {
        boundsCheck(index, Short.BYTES);
        return super.getShort(index, order);
    }

    @Override
    public void putShort(int index, short value, ByteOrder order) {
        boundsCheck(index, Short.BYTES);
        super.putShort(index, value, order);
    }

    @Override
    public char getChar(int index) {
        boundsCheck(index, Character.BYTES);
        return super.getChar(index);
    }

    @Override
    public void putChar(int index, char value) {
        boundsCheck(index, Character.BYTES);
        super.putChar(index, value);
    }

    @Override
    public char getChar(int index, ByteOrder order) {
        boundsCheck(index, Character.BYTES);
        return super.getChar(index, order);
    }

    @Override
    public void putChar(int index, char value, ByteOrder order) {
        boundsCheck(index, Character.BYTES);
        super.putChar(index, value, order);
    }

    @Override
    public byte getByte(int index) {
        boundsCheck(index, Byte.BYTES);
        return super.getByte(index);
    }

    @Override
    public void putByte(int index, byte value) {
        boundsCheck(index, Byte.BYTES);
        super.putByte(index, value);
    }

    @Override
    public void setMemory(int index, int length, byte value) {
        boundsCheck(index, length);
        super.setMemory(index, length, value);
    }

    @Override
    public void getBytes(int index, byte[] target) {
        boundsCheck(index, target.length);
        super.getBytes(index, target);
    }

    @Override
    public void getBytes(int index, byte[] target, int offset, int length) {
        boundsCheck(index, length);
        Objects.checkFromIndexSize(offset, length, target.length);
        super.getBytes(index, target, offset, length);
    }

    @Override
    public void getBytes(int index, ByteBuffer target, int offset, int length) {
        boundsCheck(index, length);
        Objects.checkFromIndexSize(offset, length, target.capacity());
        super.getBytes(index, target, offset, length);
    }

    @Override
    public void getBytes(int index, MutableDirectBuffer target, int offset, int length) {
        boundsCheck(index, length);
        Bounds.checkWrite(target, offset, length);
        super.getBytes(index, target, offset, length);
    }

    @Override
    public void putBytes(int index, byte[] source) {
        boundsCheck(index, source.length);
        super.putBytes(index, source);
    }

    @Override
    public void putBytes(int index, byte[] source, int offset, int length) {
        boundsCheck(index, length);
        Objects.checkFromIndexSize(offset, length, source.length);
        super.putBytes(index, source, offset, length);
    }

    @Override
    public void putBytes(int index, ByteBuffer source, int offset, int length) {
        boundsCheck(index, length);
        Objects.checkFromIndexSize(offset, length, source.capacity());
        super.putBytes(index, source, offset, length);
    }

    @Override
    public void putBytes(int index, DirectBuffer source, int offset, int length) {
        boundsCheck(index, length);
        source.boundsCheck(offset, length);
        super.putBytes(index, source, offset, length);
    }

    @Override
    public String getStringAscii(int index) {
        boundsCheck(index, STR_HEADER_LEN);
        return super.getStringAscii(index);
    }

    @Override
    public String getStringAscii(int index, ByteOrder order) {
        boundsCheck(index, STR_HEADER_LEN);
        return super.getStringAscii(index, order);
    }

    @Override
    public String getStringAscii(int index, int length) {
        boundsCheck(index + STR_HEADER_LEN, length);
        return super.getStringAscii(index, length);
    }

    @Override
    public String getStringWithoutLengthAscii(int index, int length) {
        boundsCheck(index, length);
        return super.getStringWithoutLengthAscii(index, length);
    }

    @Override
    public String getStringUtf8(int index) {
        boundsCheck(index, STR_HEADER_LEN);
        return super.getStringUtf8(index);
    }

    @Override
    public String getStringUtf8(int index, ByteOrder order) {
        boundsCheck(index, STR_HEADER_LEN);
        return super.getStringUtf8(index, order);
    }

    @Override
    public String getStringUtf8(int index, int length) {
        boundsCheck(index + STR_HEADER_LEN, length);
        return super.getStringUtf8(index, length);
    }

    @Override
    public String getStringWithoutLengthUtf8(int index, int length) {
        boundsCheck(index, length);
        return super.getStringWithoutLengthUtf8(index, length);
    }

    @Override
    public int getStringAscii(int index, Appendable target) {
        boundsCheck(index, STR_HEADER_LEN);
        return super.getStringAscii(index, target);
    }

    @Override
    public int getStringAscii(int index, Appendable target, ByteOrder order) {
        boundsCheck(index, STR_HEADER_LEN);
        return super.getStringAscii(index, target, order);
    }

    @Override
    public int getStringAscii(int index, int length, Appendable target) {
        boundsCheck(index, STR_HEADER_LEN + length);
        return super.getStringAscii(index, length, target);
    }

    @Override
    public int getStringWithoutLengthAscii(int index, int length, Appendable target) {
        boundsCheck(index, length);
        return super.getStringWithoutLengthAscii(index, length, target);
    }

    @Override
    public int putStringAscii(int index, @Nullable String value) {
        boundsCheck(index, STR_HEADER_LEN + (value == null ? 0 : value.length()));
        return super.putStringAscii(index, value);
    }

    @Override
    public int putStringAscii(int index, @Nullable String value, ByteOrder order) {
        boundsCheck(index, STR_HEADER_LEN + (value == null ? 0 : value.length()));
        return super.putStringAscii(index, value, order);
    }

    @Override
    public int putStringWithoutLengthAscii(int index, @Nullable String value) {
        if (value != null) {
            boundsCheck(index, value.length());
        }
        return super.putStringWithoutLengthAscii(index, value);
    }

    @Override
    public int putStringWithoutLengthAscii(int index, @Nullable String value, int offset, int length) {
        if (value != null) {
            boundsCheck(index, Math.min(value.length() - offset, length));
        }
        return super.putStringWithoutLengthAscii(index, value, offset, length);
    }

    @Override
    public int putStringAscii(int index, @Nullable CharSequence value) {
        boundsCheck(index, STR_HEADER_LEN + (value == null ? 0 : value.length()));
        return super.putStringAscii(index, value);
    }

    @Override
    public int putStringAscii(int index, @Nullable CharSequence value, ByteOrder order) {
        boundsCheck(index, STR_HEADER_LEN + (value == null ? 0 : value.length()));
        return super.putStringAscii(index, value, order);
    }

    @Override
    public int putStringWithoutLengthAscii(int index, @Nullable CharSequence value) {
        if (value != null) {
            boundsCheck(index, value.length());
        }
        return super.putStringWithoutLengthAscii(index, value);
    }

    @Override
    public int putStringWithoutLengthAscii(int index, @Nullable CharSequence value, int offset, int length) {
        if (value != null) {
            boundsCheck(index, Math.min(value.length() - offset, length));
        }
        return super.putStringWithoutLengthAscii(index, value, offset, length);
    }

    @Override
    public int putStringUtf8(int index, @Nullable String value, int maxBytes) {
        checkUtf8(index, value, maxBytes);
        return super.putStringUtf8(index, value, maxBytes);
    }

    @Override
    public int putStringUtf8(int index, @Nullable String value, ByteOrder order, int maxBytes) {
        checkUtf8(index, value, maxBytes);
        return super.putStringUtf8(index, value, order, maxBytes);
    }

    @Override
    public int putStringWithoutLengthUtf8(int index, @Nullable String value) {
        boundsCheck(index, utf8Bytes(value));
        return super.putStringWithoutLengthUtf8(index, value);
    }

    @Override
    public int parseIntAscii(int index, int length) {
        boundsCheck(index, length);
        return super.parseIntAscii(index, length);
    }

    @Override
    public int parseNaturalIntAscii(int index, int length) {
        boundsCheck(index, length);
        return super.parseNaturalIntAscii(index, length);
    }

    @Override
    public int putIntAscii(int index, int value) {
        boundsCheck(index, signedDigits(value));
        return super.putIntAscii(index, value);
    }

    @Override
    public int putNaturalIntAscii(int index, int value) {
        boundsCheck(index, digitCount(value));
        return super.putNaturalIntAscii(index, value);
    }

    @Override
    public long parseLongAscii(int index, int length) {
        boundsCheck(index, length);
        return super.parseLongAscii(index, length);
    }

    @Override
    public long parseNaturalLongAscii(int index, int length) {
        boundsCheck(index, length);
        return super.parseNaturalLongAscii(index, length);
    }

    @Override
    public int putLongAscii(int index, long value) {
        boundsCheck(index, signedDigits(value));
        return super.putLongAscii(index, value);
    }

    @Override
    public int putNaturalLongAscii(int index, long value) {
        boundsCheck(index, digitCount(value));
        return super.putNaturalLongAscii(index, value);
    }

    @Override
    public void putNaturalPaddedIntAscii(int index, int length, int value) {
        boundsCheck(index, length);
        super.putNaturalPaddedIntAscii(index, length, value);
    }

    @Override
    public int putNaturalIntAsciiFromEnd(int value, int end) {
        boundsCheck(end - digitCount(value), digitCount(value));
        return super.putNaturalIntAsciiFromEnd(value, end);
    }

    /** Agrona refuses a text over {@code maxBytes} itself. */
    private void checkUtf8(int index, @Nullable String value, int maxBytes) {
        int length = utf8Bytes(value);
        if (length <= maxBytes) {
            boundsCheck(index, STR_HEADER_LEN + length);
        }
    }

    /** Agrona writes a null as "null". */
    private static int utf8Bytes(@Nullable String value) {
        return String.valueOf(value).getBytes(UTF_8).length;
    }

    private static int signedDigits(long value) {
        return value >= 0 ? digitCount(value) : 1 + digitCount(-Math.max(value, -Long.MAX_VALUE));
    }
}
