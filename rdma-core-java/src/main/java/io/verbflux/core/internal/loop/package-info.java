/** The polling threads, and how work reaches them. */
@NullMarked
package io.verbflux.core.internal.loop;

import org.jspecify.annotations.NullMarked;
