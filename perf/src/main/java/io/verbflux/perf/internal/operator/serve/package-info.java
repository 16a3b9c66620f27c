/** The server that {@code doctor}, the benchmarks and the demo connect to. */
@NullMarked
package io.verbflux.perf.internal.operator.serve;

import org.jspecify.annotations.NullMarked;
