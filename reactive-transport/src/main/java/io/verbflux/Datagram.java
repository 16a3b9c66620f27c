package io.verbflux;

/**
 * A datagram that has arrived. It may be kept, to {@linkplain DatagramEndpoint#reply reply} to later. Only verbflux
 * implements it.
 *
 * @param <T> the type of the value
 */
public interface Datagram<T> {
    /** What the decoder made of it. */
    T value();

    /** The number of the queue pair that it was sent under. It is unique on the sender's device only. */
    int sourceQpn();
}
