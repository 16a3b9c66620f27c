/** The subscribers and fluxes that put Reactor on top of the core. No protocol logic. */
@NullMarked
package io.verbflux.internal;

import org.jspecify.annotations.NullMarked;
