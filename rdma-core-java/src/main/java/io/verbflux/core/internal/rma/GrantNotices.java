package io.verbflux.core.internal.rma;

import io.verbflux.core.internal.eventloop.Actor;
import io.verbflux.core.internal.eventloop.Loop;
import io.verbflux.core.internal.protocol.ControlFrame;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.function.BiConsumer;
import org.agrona.collections.LongArrayList;

/** Gathers the grant ids of one turn of the loop into as few control frames as it can. Only the loop calls. */
final class GrantNotices {
    private final ControlFrame kind;
    private final BiConsumer<ControlFrame, byte[]> sender;
    private final Loop loop;
    private final Actor flusher = new Actor(this::flush);
    private final LongArrayList ids = new LongArrayList();

    GrantNotices(ControlFrame kind, BiConsumer<ControlFrame, byte[]> sender, Loop loop) {
        this.kind = kind;
        this.sender = sender;
        this.loop = loop;
    }

    /** The ids in a control frame's body. */
    static LongBuffer idsOf(byte[] body) {
        return ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN).asLongBuffer();
    }

    void add(long grantId) {
        ids.addLong(grantId);
        if (ids.size() == ControlFrame.MAX_GRANT_IDS) {
            flush();
        } else {
            loop.schedule(flusher);
        }
    }

    private void flush() {
        if (!ids.isEmpty()) {
            byte[] body = new byte[ids.size() * Long.BYTES];
            idsOf(body).put(ids.toLongArray());
            ids.clear();
            sender.accept(kind, body);
        }
    }
}
