/** Verified traffic among processes that are killed and paused, and what it leaves behind. */
@NullMarked
package io.verbflux.perf.internal.operator.soak;

import org.jspecify.annotations.NullMarked;
