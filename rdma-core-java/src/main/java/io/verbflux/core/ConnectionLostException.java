package io.verbflux.core;

import org.jspecify.annotations.Nullable;

/** The connection ended before the operation did. The peer has a prefix of what was sent. */
public final class ConnectionLostException extends RdmaException {
    private static final long serialVersionUID = 1L;

    /** A failure with no other exception behind it. */
    public ConnectionLostException(String message) {
        super(message);
    }

    /** A failure that {@code cause} led to. */
    public ConnectionLostException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
