/** Values as people type and read them. */
@NullMarked
package io.verbflux.perf.internal.text;

import org.jspecify.annotations.NullMarked;
