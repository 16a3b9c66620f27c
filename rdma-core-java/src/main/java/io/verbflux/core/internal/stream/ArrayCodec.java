package io.verbflux.core.internal.stream;

import io.verbflux.core.Codec;
import io.verbflux.core.Codecs;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Function;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/** Serializes in {@code maxLength}, and keeps the bytes for the {@code encode} that follows on the same thread. */
public final class ArrayCodec<T> implements Codec<T> {
    private final Function<? super T, byte[]> toBytes;
    private final Function<byte[], ? extends T> fromBytes;

    /** The value and its bytes. An array, so that a thread keeps no class of verbflux loaded. */
    @SuppressWarnings("ThreadLocalUsage") // one codec may be a part of another
    private final ThreadLocal<Object[]> measured = ThreadLocal.withInitial(() -> new Object[2]);

    public ArrayCodec(Function<? super T, byte[]> toBytes, Function<byte[], ? extends T> fromBytes) {
        this.toBytes = toBytes;
        this.fromBytes = fromBytes;
    }

    private byte[] serialize(T value) {
        return Objects.requireNonNull(toBytes.apply(value), "the toBytes of Codecs.of returned null");
    }

    @Override
    public int maxLength(T value) {
        byte[] bytes = serialize(value);
        Object[] last = measured.get();
        last[0] = value;
        last[1] = bytes;
        return bytes.length;
    }

    /** The value's bytes, without serializing it again if this thread has just measured it. */
    public byte[] takeBytes(T value) {
        Object[] last = measured.get();
        byte[] bytes = last[0] == value ? (byte[]) last[1] : serialize(value);
        Arrays.fill(last, null);
        return bytes;
    }

    @Override
    public int encode(T value, MutableDirectBuffer out, int offset) {
        return Codecs.bytes().encode(takeBytes(value), out, offset);
    }

    @Override
    public T decode(DirectBuffer in, int offset, int length) {
        return fromBytes.apply(Codecs.bytes().decode(in, offset, length));
    }
}
