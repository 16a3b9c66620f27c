/** TLS through a user's {@code SSLEngine}: the handshake, and frames as records. It does no I/O and starts no thread. */
@NullMarked
package io.verbflux.core.internal.tls;

import org.jspecify.annotations.NullMarked;
