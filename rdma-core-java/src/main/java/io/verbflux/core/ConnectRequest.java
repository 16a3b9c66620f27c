package io.verbflux.core;

import java.net.InetSocketAddress;

/**
 * A client that asks to be admitted. It is immutable, so any thread may keep it and call. Only verbflux implements it.
 */
public interface ConnectRequest {
    /** Where the client connects from. */
    InetSocketAddress remoteAddress();

    /**
     * A copy of the client's token: up to 8 KiB, and empty if it gave none. It travelled unencrypted. On a raw server
     * it is the client's private data.
     */
    byte[] token();
}
