/** Child processes, their settings and their link to the parent, and what a process uses. */
@NullMarked
package io.verbflux.perf.internal.process;

import org.jspecify.annotations.NullMarked;
