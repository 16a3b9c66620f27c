/** Short programs that each show one feature. They are on the class path of {@code verbflux.jar}. */
@NullMarked
package io.verbflux.samples;

import org.jspecify.annotations.NullMarked;
