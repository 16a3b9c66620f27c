/** The buffers that user code is handed, which keep their bounds even when Agrona's own checks are switched off. */
@NullMarked
package io.verbflux.core.internal.buffer;

import org.jspecify.annotations.NullMarked;
