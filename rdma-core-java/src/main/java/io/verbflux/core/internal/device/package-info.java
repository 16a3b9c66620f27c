/** Devices, protection domains, the record of resources, and verbs errors in words. */
@NullMarked
package io.verbflux.core.internal.device;

import org.jspecify.annotations.NullMarked;
