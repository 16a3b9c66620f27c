/** Starts a {@code serve} and connects to it, for {@code doctor} and for the benchmarks. */
@NullMarked
package io.verbflux.perf.internal.client;

import org.jspecify.annotations.NullMarked;
