/** gRPC on the Netty transport. */
@NullMarked
package io.verbflux.samples.grpc;

import org.jspecify.annotations.NullMarked;
