package io.verbflux.netty;

import io.netty.channel.ConnectTimeoutException;
import io.verbflux.core.ConnectFailedException;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;

/** Turns failures into the exceptions of a socket, with the words by which Netty's users tell them apart. */
final class SocketErrors {
    private SocketErrors() {}

    static InetSocketAddress checked(SocketAddress address) {
        if (!(address instanceof InetSocketAddress inet)) {
            throw new UnsupportedAddressTypeException();
        } else if (inet.isUnresolved()) {
            throw new UnresolvedAddressException();
        }
        return inet;
    }

    static Throwable ofConnect(RuntimeException failure) {
        String text = failure.getMessage();
        if (!(failure instanceof ConnectFailedException failed)) {
            return new SocketException(text).initCause(failure);
        }
        SocketException error = switch (failed.reason()) {
            case TIMED_OUT -> new ConnectTimeoutException("connection timed out: " + text);
            case NO_LISTENER, REFUSED, OVERLOADED -> new ConnectException("Connection refused: " + text);
            default -> new ConnectException(text);
        };
        return error.initCause(failure);
    }

    static IOException ofBind(Throwable failure) {
        String text = String.valueOf(failure.getMessage());
        IOException error = new BindException(text.contains("is in use") ? "Address already in use: " + text : text);
        error.initCause(failure);
        return error;
    }

    static Throwable reset(Throwable failure) {
        return new SocketException("Connection reset by peer: " + failure.getMessage()).initCause(failure);
    }

    static IOException brokenPipe(String peerName) {
        return new SocketException("Broken pipe: the connection with " + peerName + " is closed, or lost");
    }
}
