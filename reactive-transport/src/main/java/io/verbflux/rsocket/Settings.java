package io.verbflux.rsocket;

import io.netty.buffer.ByteBufAllocator;
import io.rsocket.frame.FrameLengthCodec;
import io.verbflux.core.internal.runtime.RuntimeSettings;
import org.jspecify.annotations.Nullable;

/** What the two transports have in common. Connections have either a limit each, or a budget that they share. */
record Settings(long maxQueuedBytes, @Nullable QueueBudget budget, ByteBufAllocator allocator) {
    /** RSocket's TCP transport queues until memory runs out. Half of the heap leaves room to report the failure. */
    static final Settings DEFAULT =
            new Settings(Long.MAX_VALUE, new QueueBudget(Runtime.getRuntime().maxMemory() / 2), new FrameAllocator());

    Settings withMaxQueuedBytes(long bytes) {
        RuntimeSettings.checkRange("maxQueuedBytes", bytes, 1, Long.MAX_VALUE);
        return new Settings(bytes, null, allocator);
    }

    Settings withBudget(QueueBudget value) {
        return new Settings(Long.MAX_VALUE, value, allocator);
    }

    Settings withAllocator(ByteBufAllocator value) {
        return new Settings(maxQueuedBytes, budget, value);
    }

    static int maxFrameLength(int maxMessageBytes) {
        return Math.min(maxMessageBytes, FrameLengthCodec.FRAME_LENGTH_MASK);
    }
}
