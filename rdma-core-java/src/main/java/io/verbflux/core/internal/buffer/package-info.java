/** Buffers for messages, their pools and budgets, and the views that codecs get. */
@NullMarked
package io.verbflux.core.internal.buffer;

import org.jspecify.annotations.NullMarked;
