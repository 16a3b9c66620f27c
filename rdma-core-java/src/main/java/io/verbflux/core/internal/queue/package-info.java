/** Completion, receive and send queues, and the buffers that connections share in them. */
@NullMarked
package io.verbflux.core.internal.queue;

import org.jspecify.annotations.NullMarked;
