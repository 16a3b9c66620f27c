/** RSocket over RDMA connections. It needs {@code io.rsocket:rsocket-core}, which the rest of the library does not. */
@NullMarked
package io.verbflux.rsocket;

import org.jspecify.annotations.NullMarked;
