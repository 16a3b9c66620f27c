/** A transport for Netty 4.2: its channels and event loops, on RDMA. */
@NullMarked
package io.verbflux.netty;

import org.jspecify.annotations.NullMarked;
