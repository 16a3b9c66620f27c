package io.verbflux.rsocket;

import io.netty.buffer.ByteBufAllocator;
import io.rsocket.frame.FrameLengthCodec;
import io.verbflux.core.internal.runtime.RuntimeSettings;

/** What the two transports have in common. */
record Settings(long maxQueuedBytes, ByteBufAllocator allocator) {
    /** RSocket's TCP transport queues until memory runs out. Half of the heap leaves room to report the failure. */
    static final Settings DEFAULT = new Settings(Runtime.getRuntime().maxMemory() / 2, new FrameAllocator());

    Settings withMaxQueuedBytes(long bytes) {
        RuntimeSettings.checkRange("maxQueuedBytes", bytes, 1, Long.MAX_VALUE);
        return new Settings(bytes, allocator);
    }

    Settings withAllocator(ByteBufAllocator value) {
        return new Settings(maxQueuedBytes, value);
    }

    static int maxFrameLength(int maxMessageBytes) {
        return Math.min(maxMessageBytes, FrameLengthCodec.FRAME_LENGTH_MASK);
    }
}
