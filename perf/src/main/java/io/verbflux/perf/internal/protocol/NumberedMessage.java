package io.verbflux.perf.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.verbflux.core.Encoder;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.BooleanSupplier;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.UnsafeBuffer;
import reactor.core.publisher.Flux;

/**
 * A reused message that starts with its number: a long, or the low byte if there is no room for one. Each encoding
 * copies the whole body, as an application's would.
 */
public final class NumberedMessage {
    public static final Encoder<NumberedMessage> ENCODER = new Encoder<>() {
        @Override
        public int maxLength(NumberedMessage message) {
            return message.sizeBytes;
        }

        @Override
        public int encode(NumberedMessage message, MutableDirectBuffer out, int offset) {
            return message.copyTo(out, offset);
        }
    };

    private static final byte FILLER = 'v';
    private static final long FILLER_WORD = 0x0101010101010101L * FILLER;
    private static final int BURST_BYTES = 256 << 10;

    private final UnsafeBuffer body;
    private final int sizeBytes;
    private long number = -1;

    public NumberedMessage(int sizeBytes) {
        this(newBody(sizeBytes));
    }

    private NumberedMessage(UnsafeBuffer body) {
        this.body = body;
        this.sizeBytes = body.capacity();
    }

    /** A message with numbers of its own and the same body, so that many senders need no more memory than one. */
    public NumberedMessage sibling() {
        return new NumberedMessage(body);
    }

    public int sizeBytes() {
        return sizeBytes;
    }

    public long number() {
        return number;
    }

    /** The bytes that every message starts from, without a number. */
    public ByteBuffer body() {
        return requireNonNull(body.byteBuffer());
    }

    /** Becomes the next message. */
    public NumberedMessage next() {
        number++;
        return this;
    }

    /** How many messages every transport's sender emits before it looks whether its time is up. */
    public static int burstOf(int sizeBytes) {
        return Math.max(1, BURST_BYTES / Math.max(1, sizeBytes));
    }

    /** Emits the next message for each one requested, on the requesting thread. After each burst it asks whether to go on. */
    public Flux<NumberedMessage> repeatWhile(BooleanSupplier running) {
        return new Repetition(this, Long.MAX_VALUE, running);
    }

    /** The same, for a number of messages. */
    public Flux<NumberedMessage> repeat(int count) {
        return new Repetition(this, count, () -> true);
    }

    /** Returns the length written. */
    public int copyTo(MutableDirectBuffer out, int offset) {
        out.putBytes(offset, body, 0, sizeBytes);
        numberIn(out, offset);
        return sizeBytes;
    }

    /** Writes just the number, for a transport that does the copying itself. */
    public void numberIn(MutableDirectBuffer out, int offset) {
        if (sizeBytes >= Long.BYTES) {
            out.putLong(offset, number, ByteOrder.LITTLE_ENDIAN);
        } else {
            out.putByte(offset, (byte) number);
        }
    }

    /**
     * Reads every byte behind the number, and says whether each is what was sent. It checks its bounds once, so that it
     * costs the same for transports that run with Agrona's checks and without.
     */
    static boolean isIntact(DirectBuffer in, int offset, int length) {
        in.boundsCheck(offset, length);
        long start = in.addressOffset() + offset;
        byte[] array = in.byteArray();
        int at = length >= Long.BYTES ? Long.BYTES : 1;
        int words = (length - at) / Long.BYTES;
        long differences = array == null ? scanOffHeap(start + at, words) : scanOnHeap(array, start + at, words);
        at += words * Long.BYTES;
        for (; at < length; at++) {
            differences |= in.getByte(offset + at) ^ FILLER;
        }
        return differences == 0;
    }

    /** A method of its own: compiled beside the heap's loop, this one runs at a fifth of its speed. */
    private static long scanOffHeap(long address, int words) {
        long differences = 0;
        for (int i = 0; i < words; i++) {
            differences |= UnsafeApi.getLong(address + (long) i * Long.BYTES) ^ FILLER_WORD;
        }
        return differences;
    }

    private static long scanOnHeap(byte[] array, long offset, int words) {
        long differences = 0;
        for (int i = 0; i < words; i++) {
            differences |= UnsafeApi.getLong(array, offset + (long) i * Long.BYTES) ^ FILLER_WORD;
        }
        return differences;
    }

    private static UnsafeBuffer newBody(int sizeBytes) {
        UnsafeBuffer body = new UnsafeBuffer(BufferUtil.allocateDirectAligned(sizeBytes, 64));
        body.setMemory(0, sizeBytes, FILLER);
        return body;
    }
}
