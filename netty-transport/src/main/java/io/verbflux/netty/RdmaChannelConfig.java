package io.verbflux.netty;

import io.netty.channel.ChannelOption;
import io.netty.channel.socket.DefaultSocketChannelConfig;
import io.verbflux.core.internal.connection.Options;
import java.time.Duration;
import java.util.Map;

/** A channel's options, and the connection's settings that follow from them. Any thread may call. */
final class RdmaChannelConfig extends DefaultSocketChannelConfig {
    private volatile Options options = Options.DEFAULT.withMaxMessageBytes(ChannelWriter.MAX_MESSAGE_BYTES);

    RdmaChannelConfig(RdmaSocketChannel channel) {
        super(channel, SocketOptions.create());
    }

    Options toOptions() {
        return getTrafficClass() == 0 ? options : options.withTrafficClass(getTrafficClass());
    }

    @Override
    public Map<ChannelOption<?>, Object> getOptions() {
        return getOptions(super.getOptions(), RdmaChannelOption.INITIATOR_DEPTH, RdmaChannelOption.PEER_TIMEOUT);
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T getOption(ChannelOption<T> option) {
        if (RdmaChannelOption.INITIATOR_DEPTH.equals(option)) {
            return (T) Integer.valueOf(options.initiatorDepth());
        }
        return RdmaChannelOption.PEER_TIMEOUT.equals(option) ? (T) options.peerTimeout() : super.getOption(option);
    }

    @Override
    public synchronized <T> boolean setOption(ChannelOption<T> option, T value) {
        validate(option, value);
        Options before = options;
        if (RdmaChannelOption.INITIATOR_DEPTH.equals(option)) {
            options = before.withInitiatorDepth((Integer) value);
        } else if (RdmaChannelOption.PEER_TIMEOUT.equals(option)) {
            options = before.withPeerTimeout((Duration) value);
        } else {
            return super.setOption(option, value);
        }
        return true;
    }

    @Override
    protected void autoReadCleared() {
        ((RdmaSocketChannel) channel).onAutoReadCleared();
    }
}
