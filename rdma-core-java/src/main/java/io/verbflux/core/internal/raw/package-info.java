/** The protocol for plain verbs programs: one SEND for each message, and the device's retries as flow control. */
@NullMarked
package io.verbflux.core.internal.raw;

import org.jspecify.annotations.NullMarked;
