/**
 * The runtime, devices, codecs and exceptions of verbflux: every public type that does not mention Reactor. The enums
 * are plain values, and the exceptions are unchecked.
 */
@NullMarked
package io.verbflux.core;

import org.jspecify.annotations.NullMarked;
