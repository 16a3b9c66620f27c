/** Remote memory: regions, grants and one-sided transfers. */
@NullMarked
package io.verbflux.core.internal.rma;

import org.jspecify.annotations.NullMarked;
