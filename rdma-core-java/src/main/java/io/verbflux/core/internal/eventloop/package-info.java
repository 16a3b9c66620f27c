/** The loops, their timers and watchdog, and the control thread. */
@NullMarked
package io.verbflux.core.internal.eventloop;

import org.jspecify.annotations.NullMarked;
