/** Puts a runtime together, and takes it down. */
@NullMarked
package io.verbflux.core.internal.runtime;

import org.jspecify.annotations.NullMarked;
