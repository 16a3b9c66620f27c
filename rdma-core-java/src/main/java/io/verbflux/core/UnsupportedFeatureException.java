package io.verbflux.core;

import org.jspecify.annotations.Nullable;

/** The device, or this host, cannot do what was asked for. */
public final class UnsupportedFeatureException extends RdmaException {
    private static final long serialVersionUID = 1L;

    /** A failure with no other exception behind it. */
    public UnsupportedFeatureException(String message) {
        super(message);
    }

    /** A failure that {@code cause} led to. */
    public UnsupportedFeatureException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
