/** The bytes that peers exchange, and the negotiation. No I/O, clock or thread. */
@NullMarked
package io.verbflux.core.internal.wire;

import org.jspecify.annotations.NullMarked;
