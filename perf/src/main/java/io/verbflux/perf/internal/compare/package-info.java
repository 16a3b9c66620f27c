/** The same work on verbflux and on other transports, each in processes of its own, in alternating runs. */
@NullMarked
package io.verbflux.perf.internal.compare;

import org.jspecify.annotations.NullMarked;
