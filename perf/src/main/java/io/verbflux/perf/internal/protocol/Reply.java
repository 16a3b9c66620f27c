package io.verbflux.perf.internal.protocol;

import org.jspecify.annotations.Nullable;

/** The server's answer to a {@link Request}: the reason for a refusal, or null if the service has begun. */
public record Reply(@Nullable String refusal) {
    public static final Json<Reply> CODEC = new Json<>(Reply.class);
    public static final Reply ACCEPTED = new Reply(null);
}
