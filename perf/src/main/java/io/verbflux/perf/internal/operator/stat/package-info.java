/** Shows another process's counters. It alone uses an internal package of the library: the reader. */
@NullMarked
package io.verbflux.perf.internal.operator.stat;

import org.jspecify.annotations.NullMarked;
