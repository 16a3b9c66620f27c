package io.verbflux.core;

/**
 * An encoder and a decoder of the same type. Each half keeps its own rules for threads, buffers and exceptions.
 *
 * @param <T> the type of the values
 */
public interface Codec<T> extends Encoder<T>, Decoder<T> {}
