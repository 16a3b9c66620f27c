/** Making, accepting, driving and ending connections. */
@NullMarked
package io.verbflux.core.internal.connection;

import org.jspecify.annotations.NullMarked;
