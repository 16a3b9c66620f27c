/** Users' memory: regions, their registrations, and the grants that open them to a peer. */
@NullMarked
package io.verbflux.core.internal.region;

import org.jspecify.annotations.NullMarked;
