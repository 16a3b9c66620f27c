/** The commands and their options. */
@NullMarked
package io.verbflux.perf.internal.cli;

import org.jspecify.annotations.NullMarked;
