package io.verbflux.core.internal.stream;

import org.jspecify.annotations.Nullable;

/** The publisher's side of a send. The loop calls, unless a method says otherwise. */
public interface ValueSource {
    /** Asks for that many more values. The publisher's threads call too: first of all, and as they offer a value. */
    void request(long count);

    /** The last call: the peer's device holds every value, or the send has failed and wants no more. */
    void onEnd(@Nullable Throwable failure);
}
