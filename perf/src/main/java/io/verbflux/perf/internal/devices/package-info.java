/** The list of devices. */
@NullMarked
package io.verbflux.perf.internal.devices;

import org.jspecify.annotations.NullMarked;
