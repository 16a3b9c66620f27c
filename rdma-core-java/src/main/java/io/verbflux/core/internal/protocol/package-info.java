/** Wire layouts and flow control: state machines with no I/O, thread or clock. */
@NullMarked
package io.verbflux.core.internal.protocol;

import org.jspecify.annotations.NullMarked;
