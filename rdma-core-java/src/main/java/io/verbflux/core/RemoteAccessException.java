package io.verbflux.core;

/**
 * The peer's device refused a READ, WRITE or atomic: the grant has ended, or the key, range or right is not one that it
 * gave. As on all RDMA hardware, this ends the connection.
 */
public final class RemoteAccessException extends RdmaException {
    private static final long serialVersionUID = 1L;

    /** A failure with no other exception behind it. */
    public RemoteAccessException(String message) {
        super(message);
    }
}
