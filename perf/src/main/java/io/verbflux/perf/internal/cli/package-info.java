/** The command tree, which joins the operator's commands and the benchmarks. */
@NullMarked
package io.verbflux.perf.internal.cli;

import org.jspecify.annotations.NullMarked;
