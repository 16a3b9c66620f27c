/** The native library's methods and the layouts that it shares with Java. A negative result is {@code -errno}. */
@NullMarked
package io.verbflux.core.internal.jni;

import org.jspecify.annotations.NullMarked;
