package io.verbflux.core;

import java.net.InetSocketAddress;

/** A client that asks to be admitted. Any thread may call. */
public interface ConnectRequest {
    /** Where the client connects from. */
    InetSocketAddress remoteAddress();

    /** A copy of the client's token: up to 8 KiB, and empty if it gave none. It travelled unencrypted. */
    byte[] token();
}
