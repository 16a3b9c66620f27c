/** The client side of the benchmarks. What runs for each message allocates nothing. */
@NullMarked
package io.verbflux.perf.internal.bench.workload;

import org.jspecify.annotations.NullMarked;
