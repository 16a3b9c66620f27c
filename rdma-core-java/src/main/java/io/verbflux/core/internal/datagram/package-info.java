/** Datagram endpoints: the ways to their peers, and what they send and receive. */
@NullMarked
package io.verbflux.core.internal.datagram;

import org.jspecify.annotations.NullMarked;
