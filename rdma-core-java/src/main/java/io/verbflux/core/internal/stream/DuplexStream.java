package io.verbflux.core.internal.stream;

/** Both directions of one stream. Any thread may use it. */
public record DuplexStream(SendStream output, MessageSource input) {}
