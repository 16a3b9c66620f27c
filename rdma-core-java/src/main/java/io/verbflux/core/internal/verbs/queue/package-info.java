/** Completion, receive and send queues, queue pairs, and their buffers. */
@NullMarked
package io.verbflux.core.internal.verbs.queue;

import org.jspecify.annotations.NullMarked;
