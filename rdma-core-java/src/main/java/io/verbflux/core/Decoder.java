package io.verbflux.core;

import org.agrona.DirectBuffer;

/**
 * Turns a message into a value, on the connection's loop, and only when the subscriber has asked for one. It must not
 * block. An exception, or a null result, fails that subscription alone; on an inbox it ends the sender's connection,
 * and a datagram is skipped.
 *
 * @param <T> the type of the values
 */
@FunctionalInterface
public interface Decoder<T> {
    /**
     * Reads the message at {@code offset}. {@code in} is valid until the value's {@code onNext} returns, so it may feed
     * a flyweight; copy what must live longer. It checks bounds even with {@code -Dagrona.disable.bounds.checks=true}. A
     * buffer of your own then does not, so call {@code in.boundsCheck} before you give one a length from the message.
     *
     * @return the value, never null
     */
    T decode(DirectBuffer in, int offset, int length);
}
