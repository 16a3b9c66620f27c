package io.verbflux.netty;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ServerSocket;

/** As {@link SocketOptions}, for a server. */
@SuppressWarnings("UnsynchronizedOverridesSynchronized")
final class ServerSocketOptions extends ServerSocket {
    private volatile int receiveBufferBytes = ChannelWriter.HIGH_WATER_BYTES;
    private volatile boolean reusesAddress;

    private ServerSocketOptions() throws IOException {}

    static ServerSocketOptions create() {
        try {
            return new ServerSocketOptions();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public int getReceiveBufferSize() {
        return receiveBufferBytes;
    }

    @Override
    public void setReceiveBufferSize(int value) {
        receiveBufferBytes = value;
    }

    @Override
    public boolean getReuseAddress() {
        return reusesAddress;
    }

    @Override
    public void setReuseAddress(boolean value) {
        reusesAddress = value;
    }
}
