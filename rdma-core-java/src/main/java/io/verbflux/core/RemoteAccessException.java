package io.verbflux.core;

/**
 * A READ, WRITE or atomic was refused: the grant has ended, or the key, range or right is not one that the peer gave.
 * As on all RDMA hardware, this ends the connection, unless the grant {@link #wasRevoked() was revoked gracefully}.
 */
public final class RemoteAccessException extends RdmaException {
    private static final long serialVersionUID = 1L;

    /** Whether the peer had announced the grant's end. */
    private final boolean wasRevoked;

    /** A refusal by the peer's device. */
    public RemoteAccessException(String message) {
        this(message, false);
    }

    /** A refusal by the peer's device, or with {@code wasRevoked} by this end. */
    public RemoteAccessException(String message, boolean wasRevoked) {
        super(message);
        this.wasRevoked = wasRevoked;
    }

    /** Whether the peer had announced the grant's end. Then the connection stays, and you can ask for a new grant. */
    public boolean wasRevoked() {
        return wasRevoked;
    }
}
