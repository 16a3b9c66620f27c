/** Unregistered buffers, their budgets, and the views that codecs get. */
@NullMarked
package io.verbflux.core.internal.buffer;

import org.jspecify.annotations.NullMarked;
