/** Flow control, as plain state machines. No I/O, clock or thread. */
@NullMarked
package io.verbflux.core.internal.credit;

import org.jspecify.annotations.NullMarked;
