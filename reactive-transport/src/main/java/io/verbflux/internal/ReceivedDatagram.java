package io.verbflux.internal;

import io.verbflux.Datagram;
import io.verbflux.core.internal.datagram.Sender;

/** A datagram's value, and the way back to its sender. */
record ReceivedDatagram<T>(T value, Sender sender) implements Datagram<T> {
    @Override
    public int sourceQpn() {
        return sender.qpNumber();
    }

    @Override
    public String toString() {
        return value + " from queue pair " + sourceQpn();
    }
}
