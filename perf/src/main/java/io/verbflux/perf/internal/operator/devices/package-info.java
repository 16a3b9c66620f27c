/** The list of devices. */
@NullMarked
package io.verbflux.perf.internal.operator.devices;

import org.jspecify.annotations.NullMarked;
