package io.verbflux.core.internal.buffer;

import java.nio.ByteBuffer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Adds the checks of {@link AtomicBuffer}'s accessors. An older Agrona lacks some of them, and then nothing calls their
 * overrides.
 */
public class CheckedAtomicBuffer extends CheckedBuffer {
    CheckedAtomicBuffer() {}

    /** A view of all of {@code memory} that checks bounds. It is Agrona's own while that does. */
    public static AtomicBuffer over(ByteBuffer memory) {
        UnsafeBuffer view = DirectBuffer.SHOULD_BOUNDS_CHECK ? new UnsafeBuffer() : new CheckedAtomicBuffer();
        view.wrap(memory);
        return view;
    }

    @Override
    public long getLongVolatile(int index) {
        boundsCheck(index, Long.BYTES);
        return super.getLongVolatile(index);
    }

    @Override
    public long getLongAcquire(int index) {
        boundsCheck(index, Long.BYTES);
        return super.getLongAcquire(index);
    }

    @Override
    public long getLongOpaque(int index) {
        boundsCheck(index, Long.BYTES);
        return super.getLongOpaque(index);
    }

    @Override
    public void putLongVolatile(int index, long value) {
        boundsCheck(index, Long.BYTES);
        super.putLongVolatile(index, value);
    }

    @Override
    public void putLongOrdered(int index, long value) {
        boundsCheck(index, Long.BYTES);
        super.putLongOrdered(index, value);
    }

    @Override
    public void putLongRelease(int index, long value) {
        boundsCheck(index, Long.BYTES);
        super.putLongRelease(index, value);
    }

    @Override
    public void putLongOpaque(int index, long value) {
        boundsCheck(index, Long.BYTES);
        super.putLongOpaque(index, value);
    }

    @Override
    public long addLongOrdered(int index, long value) {
        boundsCheck(index, Long.BYTES);
        return super.addLongOrdered(index, value);
    }

    @Override
    public long addLongRelease(int index, long value) {
        boundsCheck(index, Long.BYTES);
        return super.addLongRelease(index, value);
    }

    @Override
    public long addLongOpaque(int index, long value) {
        boundsCheck(index, Long.BYTES);
        return super.addLongOpaque(index, value);
    }

    @Override
    public long getAndSetLong(int index, long value) {
        boundsCheck(index, Long.BYTES);
        return super.getAndSetLong(index, value);
    }

    @Override
    public long getAndAddLong(int index, long value) {
        boundsCheck(index, Long.BYTES);
        return super.getAndAddLong(index, value);
    }

    @Override
    public boolean compareAndSetLong(int index, long expected, long value) {
        boundsCheck(index, Long.BYTES);
        return super.compareAndSetLong(index, expected, value);
    }

    @Override
    public long compareAndExchangeLong(int index, long expected, long value) {
        boundsCheck(index, Long.BYTES);
        return super.compareAndExchangeLong(index, expected, value);
    }

    @Override
    public int getIntVolatile(int index) {
        boundsCheck(index, Integer.BYTES);
        return super.getIntVolatile(index);
    }

    @Override
    public int getIntAcquire(int index) {
        boundsCheck(index, Integer.BYTES);
        return super.getIntAcquire(index);
    }

    @Override
    public int getIntOpaque(int index) {
        boundsCheck(index, Integer.BYTES);
        return super.getIntOpaque(index);
    }

    @Override
    public void putIntVolatile(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        super.putIntVolatile(index, value);
    }

    @Override
    public void putIntOrdered(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        super.putIntOrdered(index, value);
    }

    @Override
    public void putIntRelease(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        super.putIntRelease(index, value);
    }

    @Override
    public void putIntOpaque(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        super.putIntOpaque(index, value);
    }

    @Override
    public int addIntOrdered(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        return super.addIntOrdered(index, value);
    }

    @Override
    public int addIntRelease(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        return super.addIntRelease(index, value);
    }

    @Override
    public int addIntOpaque(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        return super.addIntOpaque(index, value);
    }

    @Override
    public int getAndSetInt(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        return super.getAndSetInt(index, value);
    }

    @Override
    public int getAndAddInt(int index, int value) {
        boundsCheck(index, Integer.BYTES);
        return super.getAndAddInt(index, value);
    }

    @Override
    public boolean compareAndSetInt(int index, int expected, int value) {
        boundsCheck(index, Integer.BYTES);
        return super.compareAndSetInt(index, expected, value);
    }

    @Override
    public int compareAndExchangeInt(int index, int expected, int value) {
        boundsCheck(index, Integer.BYTES);
        return super.compareAndExchangeInt(index, expected, value);
    }

    @Override
    public short getShortVolatile(int index) {
        boundsCheck(index, Short.BYTES);
        return super.getShortVolatile(index);
    }

    @Override
    public void putShortVolatile(int index, short value) {
        boundsCheck(index, Short.BYTES);
        super.putShortVolatile(index, value);
    }

    @Override
    public char getCharVolatile(int index) {
        boundsCheck(index, Character.BYTES);
        return super.getCharVolatile(index);
    }

    @Override
    public void putCharVolatile(int index, char value) {
        boundsCheck(index, Character.BYTES);
        super.putCharVolatile(index, value);
    }

    @Override
    public byte getByteVolatile(int index) {
        boundsCheck(index, Byte.BYTES);
        return super.getByteVolatile(index);
    }

    @Override
    public void putByteVolatile(int index, byte value) {
        boundsCheck(index, Byte.BYTES);
        super.putByteVolatile(index, value);
    }
}
