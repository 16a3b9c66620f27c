package io.verbflux.netty;

import io.netty.channel.ChannelOption;
import java.time.Duration;

/** The options of an {@link RdmaSocketChannel} besides TCP's. They count until it connects, or is registered if accepted. */
public final class RdmaChannelOption {
    /**
     * How many READs this end wants in flight, to pull its peer's large writes: by default 16, and 0 is valid. What is
     * agreed also sets how far this end's writes may run ahead of the peer's reads.
     */
    public static final ChannelOption<Integer> INITIATOR_DEPTH =
            ChannelOption.valueOf(RdmaChannelOption.class, "INITIATOR_DEPTH");

    /** How long the peer may be silent before it counts as dead: by default 10 s. A peer that does not read is not silent. */
    public static final ChannelOption<Duration> PEER_TIMEOUT =
            ChannelOption.valueOf(RdmaChannelOption.class, "PEER_TIMEOUT");

    private RdmaChannelOption() {}
}
