package io.verbflux.contract;

import static io.verbflux.contract.Messages.padded;

import io.verbflux.core.Codec;
import java.util.function.LongToIntFunction;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;

/** As {@link Messages#padded}, but a message's length follows from its number. Every length is 16 or more. */
public record MixedSizes(LongToIntFunction lengthOfNumber) implements Codec<Long> {
    /** Takes the lengths in turn, over and over. */
    public static MixedSizes cycling(int... lengthsBytes) {
        return new MixedSizes(number -> lengthsBytes[Math.floorMod(number, lengthsBytes.length)]);
    }

    @Override
    public int maxLength(Long value) {
        return lengthOfNumber.applyAsInt(value);
    }

    @Override
    public int encode(Long value, MutableDirectBuffer out, int offset) {
        return padded(maxLength(value)).encode(value, out, offset);
    }

    @Override
    public Long decode(DirectBuffer in, int offset, int length) {
        return padded(maxLength(in.getLong(offset))).decode(in, offset, length);
    }
}
