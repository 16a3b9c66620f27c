/** The demo's producer and its display. */
@NullMarked
package io.verbflux.perf.internal.bench.demo;

import org.jspecify.annotations.NullMarked;
