package io.verbflux;

/**
 * A message from an inbox, and who sent it. It is immutable, so any thread may keep it for as long as its value is
 * valid. Only verbflux implements it.
 *
 * @param <T> the type of the decoded message
 */
public interface Envelope<T> {
    /** What the decoder returned. If that is a flyweight, it is valid until {@code onNext} returns. */
    T value();

    /** The sender's connection. Messages outlive their connection, so it may have ended. */
    RdmaConnection connection();
}
