/** The server side of every benchmark and of the demo. */
@NullMarked
package io.verbflux.perf.internal.operator.serve;

import org.jspecify.annotations.NullMarked;
