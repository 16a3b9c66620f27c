/** What a runtime shows to operators: sampled counters, and the file that another process reads them from. */
@NullMarked
package io.verbflux.core.internal.counters;

import org.jspecify.annotations.NullMarked;
