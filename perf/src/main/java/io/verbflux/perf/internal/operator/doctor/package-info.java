/** Finds out why RDMA does not work on a host, and what fixes it. */
@NullMarked
package io.verbflux.perf.internal.operator.doctor;

import org.jspecify.annotations.NullMarked;
