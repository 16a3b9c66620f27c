package io.verbflux.core;

/**
 * Keeps the connections that use it, and the memory that they register, apart from all others on a device. Any thread
 * may call. Only verbflux implements it.
 */
public interface ProtectionDomain extends AutoCloseable {
    /** The one device on which it can be used. */
    Device device();

    /** Ends the creator's use. It is freed after the last server, connection and region that uses it. */
    @Override
    void close();
}
