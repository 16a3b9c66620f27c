package io.verbflux.netty;

import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketImpl;

/** Keeps TCP's options, for Netty's own config class. It has no descriptor. Any thread may call. */
@SuppressWarnings("UnsynchronizedOverridesSynchronized")
final class SocketOptions extends Socket {
    private volatile int receiveBufferBytes = ChannelWriter.HIGH_WATER_BYTES;
    private volatile boolean reusesAddress;
    private volatile int sendBufferBytes = ChannelWriter.HIGH_WATER_BYTES;
    private volatile boolean noDelay = true;
    private volatile boolean keepsAlive;
    private volatile int trafficClass;
    private volatile int lingerSeconds = -1;

    private SocketOptions() throws SocketException {
        super((SocketImpl) null);
    }

    static SocketOptions create() {
        try {
            return new SocketOptions();
        } catch (SocketException e) {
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

    @Override
    public int getSendBufferSize() {
        return sendBufferBytes;
    }

    @Override
    public void setSendBufferSize(int value) {
        sendBufferBytes = value;
    }

    @Override
    public boolean getTcpNoDelay() {
        return noDelay;
    }

    @Override
    public void setTcpNoDelay(boolean value) {
        noDelay = value;
    }

    @Override
    public boolean getKeepAlive() {
        return keepsAlive;
    }

    @Override
    public void setKeepAlive(boolean value) {
        keepsAlive = value;
    }

    @Override
    public int getTrafficClass() {
        return trafficClass;
    }

    @Override
    public void setTrafficClass(int value) {
        trafficClass = value;
    }

    @Override
    public int getSoLinger() {
        return lingerSeconds;
    }

    @Override
    public void setSoLinger(boolean on, int seconds) {
        lingerSeconds = on ? seconds : -1;
    }
}
