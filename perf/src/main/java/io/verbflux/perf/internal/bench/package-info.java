/** The commands under {@code bench}, and their options. */
@NullMarked
package io.verbflux.perf.internal.bench;

import org.jspecify.annotations.NullMarked;
