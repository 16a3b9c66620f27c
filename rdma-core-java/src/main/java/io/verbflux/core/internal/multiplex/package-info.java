/** Many short-lived streams on one connection, which share two of its windowed streams. */
@NullMarked
package io.verbflux.core.internal.multiplex;

import org.jspecify.annotations.NullMarked;
