package io.verbflux;

/**
 * A datagram that has arrived. It is immutable, so any thread may keep it, to {@linkplain DatagramEndpoint#reply reply}
 * to later. Only verbflux implements it.
 *
 * @param <T> the type of the value
 */
public interface Datagram<T> {
    /** What the decoder returned. If that is a flyweight, it is valid until {@code onNext} returns. */
    T value();

    /** The number of the queue pair that it was sent under. It is unique on the sender's device only. */
    int sourceQpn();
}
