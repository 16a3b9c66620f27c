/** The entry point of {@code verbflux.jar}. */
@NullMarked
package io.verbflux.perf;

import org.jspecify.annotations.NullMarked;
