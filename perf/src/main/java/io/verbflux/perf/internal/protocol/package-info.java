/** What clients exchange with {@code serve}: a JSON request, then raw messages. */
@NullMarked
package io.verbflux.perf.internal.protocol;

import org.jspecify.annotations.NullMarked;
