/** Metrics for Micrometer. Add {@code io.micrometer:micrometer-core} to use this package; no other needs it. */
@NullMarked
package io.verbflux.metrics;

import org.jspecify.annotations.NullMarked;
