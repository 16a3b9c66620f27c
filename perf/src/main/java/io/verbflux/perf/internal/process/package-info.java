/** The other processes of a benchmark, and their link to the one that started them. */
@NullMarked
package io.verbflux.perf.internal.process;

import org.jspecify.annotations.NullMarked;
