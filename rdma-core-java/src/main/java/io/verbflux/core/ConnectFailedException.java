package io.verbflux.core;

import org.jspecify.annotations.Nullable;

/** A connection could not be made. {@link #reason()} tells whether another try can help. */
public final class ConnectFailedException extends RdmaException {
    private static final long serialVersionUID = 1L;

    /** Why it failed. */
    private final Reason reason;

    /** A failure with no other exception behind it. */
    public ConnectFailedException(Reason reason, String message) {
        this(reason, message, null);
    }

    /** A failure that {@code cause} led to. */
    public ConnectFailedException(Reason reason, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.reason = reason;
    }

    /** Why it failed. */
    public Reason reason() {
        return reason;
    }

    /** Why a connection could not be made. Later releases may add reasons. */
    public enum Reason {
        /** The host name has no address. */
        UNKNOWN_HOST,
        /** Nothing listens on that port, through the providers that were tried. */
        NO_LISTENER,
        /** There is no route to the host, or the connection broke while it was being made. */
        UNREACHABLE,
        /** The connect timeout passed. */
        TIMED_OUT,
        /** The server did not admit this client. The same token and certificate will be refused again. */
        REFUSED,
        /** The server is at one of its limits. A later try may succeed. */
        OVERLOADED,
        /** The peer is not verbflux, speaks another wire version, lacks the transport, or differs about TLS. */
        INCOMPATIBLE,
        /** The server's certificate is unknown to this client, has expired, or is for another name. */
        UNTRUSTED
    }
}
