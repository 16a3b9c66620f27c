package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;

import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.counters.Stall;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** One message in each SEND, and nothing else, for a raw peer. Only the loop calls. */
final class BareFraming implements Framing {
    private final SendHost host;
    private final OutboundMemory memory;
    private final AtomicLong sentBytes = new AtomicLong();
    private long lastPosted;
    private long sentMessages;

    BareFraming(SendHost host, OutboundMemory memory) {
        this.host = host;
        this.memory = memory;
    }

    @Override
    public boolean tryPost(OutboundBuffer outbound, boolean moreComes) {
        if (outbound.appendedMessages() == outbound.framedMessages() || !host.hasRoom()) {
            return false;
        }
        Buffer buffer = outbound.next();
        int at = buffer.isLong ? 0 : buffer.start + LENGTH_PREFIX_BYTES;
        int length = buffer.isLong ? buffer.end : buffer.memory.getInt(buffer.start);
        host.claim().putBytes(0, buffer.memory, at, length);
        host.post(0, length);
        lastPosted = host.posted();
        sentMessages++;
        sentBytes.setRelease(sentBytes.getPlain() + length);
        buffer.start = at + length;
        outbound.consume(1);
        if (buffer.messages == 0) {
            memory.give(buffer);
        }
        return true;
    }

    @Override
    public boolean hasCredit() {
        return host.hasRoom();
    }

    @Override
    public long lastPosted() {
        return lastPosted;
    }

    @Override
    public long sentMessages() {
        return sentMessages;
    }

    @Override
    public long sentBytes() {
        return sentBytes.getAcquire();
    }

    @Override
    public @Nullable Stall stall(OutboundBuffer outbound) {
        return outbound.isEmpty() || host.hasRoom() ? null : Stall.DEVICE;
    }
}
