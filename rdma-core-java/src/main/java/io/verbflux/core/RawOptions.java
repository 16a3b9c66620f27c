package io.verbflux.core;

import io.verbflux.core.internal.connection.raw.RawSettings;

/**
 * How to talk to a plain librdmacm program: with no framing and no credits, so that one message is one SEND. It is
 * immutable, so any thread may call: a setter returns a copy, or throws {@link IllegalArgumentException} for a value
 * out of range.
 */
public interface RawOptions {
    /** 16 receive buffers of 4 KiB, and no private data. */
    static RawOptions create() {
        return RawSettings.DEFAULT;
    }

    /**
     * The pinned buffers of each connection: up to 16,384 of them, of up to 256 MiB each and 1 GiB together. The peer can
     * send {@code count} messages ahead of the subscriber. {@code bytes} is the longest message in either direction.
     */
    RawOptions receiveBuffers(int count, int bytes);

    /** What the connection manager gives the peer: up to 56 bytes from a client, and 196 from a server. It is copied. */
    RawOptions privateData(byte[] bytes);
}
