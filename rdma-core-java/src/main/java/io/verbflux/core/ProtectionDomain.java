package io.verbflux.core;

/**
 * Keeps the connections that use it, and the memory that they register, apart from all others on a device. Its creator
 * closes it, and so does closing its runtime. Any thread may call. Only verbflux implements it.
 */
public interface ProtectionDomain extends AutoCloseable {
    /** The one device on which it can be used. */
    Device device();

    /**
     * Ends the creator's use. It is freed after the last server, connection and region that uses it. This does not
     * wait, and a second call does nothing. A later bind or connect with it fails with an {@link
     * IllegalStateException}.
     */
    @Override
    void close();
}
