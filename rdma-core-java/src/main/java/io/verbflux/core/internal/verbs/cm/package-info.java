/** The connection manager, asynchronous events, and what a runtime shares. */
@NullMarked
package io.verbflux.core.internal.verbs.cm;

import org.jspecify.annotations.NullMarked;
