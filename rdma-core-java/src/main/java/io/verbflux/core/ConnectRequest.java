package io.verbflux.core;

import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;

/**
 * A client that asks to be admitted. It is immutable, so any thread may keep it and call. Only verbflux implements it.
 */
public interface ConnectRequest {
    /** Where the client connects from. */
    InetSocketAddress remoteAddress();

    /**
     * A copy of the client's token: up to 8 KiB, and empty if it gave none. Without TLS it travelled unencrypted. On a raw server
     * it is the client's private data.
     */
    byte[] token();

    /** The client's certificate and then its issuers, which TLS has checked. It is empty if the client has shown none. */
    List<X509Certificate> peerCertificates();
}
