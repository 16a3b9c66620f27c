/** The client side of the benchmarks. What runs for each message allocates nothing. */
@NullMarked
package io.verbflux.perf.internal.bench;

import org.jspecify.annotations.NullMarked;
