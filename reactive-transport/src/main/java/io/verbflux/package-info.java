/**
 * Reactive messaging on RDMA: start with {@link io.verbflux.RdmaServer} and {@link io.verbflux.RdmaClient}. Signals
 * arrive on Reactor's non-blocking threads, and a connection's messages on its loop, so never block in them.
 *
 * <p>A {@code Mono} or a {@code Flux} signals its errors, and the method that returns it throws only for a null
 * argument. The builders are immutable and hold nothing that must be closed.
 */
@NullMarked
package io.verbflux;

import org.jspecify.annotations.NullMarked;
