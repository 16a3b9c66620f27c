package io.verbflux.core;

/** What a grant lets the peer do. No right implies another. */
public enum Access {
    /** {@code read}, {@code readChunks} and {@code readInto}. */
    READ,
    /** {@code write}. */
    WRITE,
    /** {@code fetchAndAdd} and {@code compareAndSwap}. */
    ATOMIC
}
