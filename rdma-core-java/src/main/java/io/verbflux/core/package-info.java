/** The runtime, devices, codecs and exceptions of verbflux: every public type that does not mention Reactor. */
@NullMarked
package io.verbflux.core;

import org.jspecify.annotations.NullMarked;
