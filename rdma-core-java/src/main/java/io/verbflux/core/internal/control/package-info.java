/** The control thread: the connection manager, asynchronous events, and all creation and destruction. */
@NullMarked
package io.verbflux.core.internal.control;

import org.jspecify.annotations.NullMarked;
