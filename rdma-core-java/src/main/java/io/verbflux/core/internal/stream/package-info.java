/** Streams of messages in both directions, inboxes, and the session that carries them. */
@NullMarked
package io.verbflux.core.internal.stream;

import org.jspecify.annotations.NullMarked;
