/** Pinned memory: its budget, registrations, and the slabs that hold send and receive buffers. */
@NullMarked
package io.verbflux.core.internal.memory;

import org.jspecify.annotations.NullMarked;
