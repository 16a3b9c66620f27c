package io.verbflux.core;

import org.jspecify.annotations.Nullable;

/** A message, or the memory or queues that something needs, would exceed a limit. */
public final class ResourceLimitException extends RdmaException {
    private static final long serialVersionUID = 1L;

    /** A failure with no other exception behind it. */
    public ResourceLimitException(String message) {
        super(message);
    }

    /** A failure that {@code cause} led to. */
    public ResourceLimitException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
