package io.verbflux.core;

import org.jspecify.annotations.Nullable;

/** A failure of verbflux, a device or a peer. The message gives the cause and, where there is one, the fix. */
public class RdmaException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** A failure with no other exception behind it. */
    public RdmaException(String message) {
        super(message);
    }

    /** A failure that {@code cause} led to. */
    public RdmaException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
