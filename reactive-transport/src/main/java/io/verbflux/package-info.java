/** Reactive messaging on RDMA: start with {@link io.verbflux.RdmaServer} and {@link io.verbflux.RdmaClient}. Signals arrive on Reactor's non-blocking threads, and a connection's messages on its loop, so never block in them. */
@NullMarked
package io.verbflux;

import org.jspecify.annotations.NullMarked;
