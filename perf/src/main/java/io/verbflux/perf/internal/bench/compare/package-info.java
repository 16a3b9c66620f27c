/** The same work on verbflux and on other transports, each in processes of its own, in alternating runs. */
@NullMarked
package io.verbflux.perf.internal.bench.compare;

import org.jspecify.annotations.NullMarked;
