/** The protocol for plain librdmacm peers, without frames or credits. */
@NullMarked
package io.verbflux.core.internal.connection.raw;

import org.jspecify.annotations.NullMarked;
