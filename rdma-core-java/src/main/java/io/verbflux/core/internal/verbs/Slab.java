package io.verbflux.core.internal.verbs;

import org.agrona.concurrent.UnsafeBuffer;

/** Registered memory that is cut into send or receive buffers. */
public record Slab(UnsafeBuffer memory, Registration registration) {}
