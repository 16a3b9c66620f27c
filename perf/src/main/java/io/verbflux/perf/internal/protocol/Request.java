package io.verbflux.perf.internal.protocol;

import org.jspecify.annotations.Nullable;

/**
 * A client's first message, which the server answers with a {@link Reply}. A connection that sends none stays idle.
 *
 * @param service null if the server does not know the one that the client named
 * @param amount the service's argument, if it has one
 */
public record Request(@Nullable Service service, long amount) {
    public static final Json<Request> CODEC = new Json<>(Request.class);
}
