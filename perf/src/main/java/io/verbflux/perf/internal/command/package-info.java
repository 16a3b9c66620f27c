/** What all commands share: base classes, common options and their checks. */
@NullMarked
package io.verbflux.perf.internal.command;

import org.jspecify.annotations.NullMarked;
