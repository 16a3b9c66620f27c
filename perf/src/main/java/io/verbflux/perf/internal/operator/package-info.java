/** The operator's commands, each in a package of its own. None may use the benchmarks. */
@NullMarked
package io.verbflux.perf.internal.operator;

import org.jspecify.annotations.NullMarked;
