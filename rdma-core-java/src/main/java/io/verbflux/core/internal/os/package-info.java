/** What the operating system says of errors, links and mappings. */
@NullMarked
package io.verbflux.core.internal.os;

import org.jspecify.annotations.NullMarked;
