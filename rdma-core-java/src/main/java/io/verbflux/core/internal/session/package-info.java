/** The protocol of one connection: lanes, fragments and closing. No I/O, clock or thread of its own. */
@NullMarked
package io.verbflux.core.internal.session;

import org.jspecify.annotations.NullMarked;
