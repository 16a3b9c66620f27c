/** What BlockHound's service loader finds. */
@NullMarked
package io.verbflux.blockhound.internal;

import org.jspecify.annotations.NullMarked;
