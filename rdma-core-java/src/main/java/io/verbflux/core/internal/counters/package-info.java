/** Counters, the list of verbs resources, and the file that shows both to other processes. */
@NullMarked
package io.verbflux.core.internal.counters;

import org.jspecify.annotations.NullMarked;
