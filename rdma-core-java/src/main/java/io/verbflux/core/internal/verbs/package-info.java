/** Devices, protection domains, registrations and the pinned budget. */
@NullMarked
package io.verbflux.core.internal.verbs;

import org.jspecify.annotations.NullMarked;
