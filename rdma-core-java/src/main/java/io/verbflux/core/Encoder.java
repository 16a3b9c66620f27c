package io.verbflux.core;

import org.agrona.MutableDirectBuffer;

/**
 * Turns a value into a message, on the thread that emits the value. The value is not kept, so it may be a reused
 * flyweight. An exception fails that send alone. So does writing past {@link #maxLength}, with an {@link
 * IllegalStateException}. {@link #encode} must not send: where that could damage its own message, it throws the same.
 * An encoder that several sends share may be called from their threads at once.
 *
 * @param <T> the type of the values
 */
public interface Encoder<T> {
    /** An upper bound on what {@link #encode} will write for this value. A tight one packs messages better. */
    int maxLength(T value);

    /**
     * Writes the value at {@code offset}. {@code out} is valid during the call only. It checks bounds even with {@code
     * -Dagrona.disable.bounds.checks=true}.
     *
     * @return the length written: at most {@link #maxLength}
     */
    int encode(T value, MutableDirectBuffer out, int offset);
}
