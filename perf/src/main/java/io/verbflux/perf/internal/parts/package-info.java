/** JMH benchmarks of the library's layers, each alone and on one thread. They use its internal classes. */
@NullMarked
package io.verbflux.perf.internal.parts;

import org.jspecify.annotations.NullMarked;
