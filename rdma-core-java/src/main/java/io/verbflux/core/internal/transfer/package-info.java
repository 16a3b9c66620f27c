/** One-sided operations: READ, WRITE and atomics, from the call to the last completion. */
@NullMarked
package io.verbflux.core.internal.transfer;

import org.jspecify.annotations.NullMarked;
