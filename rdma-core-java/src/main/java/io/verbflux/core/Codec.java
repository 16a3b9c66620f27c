package io.verbflux.core;

/**
 * An encoder and a decoder of the same type.
 *
 * @param <T> the type of the values
 */
public interface Codec<T> extends Encoder<T>, Decoder<T> {}
