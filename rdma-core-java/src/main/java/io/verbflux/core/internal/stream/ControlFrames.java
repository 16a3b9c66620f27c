package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAGS_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_CONTINUED;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;

import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.function.BiConsumer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** Sends control frames, in parts if they are long, and reassembles the peer's. Only the loop calls. */
final class ControlFrames {
    static final byte[] NO_BODY = {};

    /** Twice what the notices of both ends can come to, which leaves room for all other control frames. */
    private static final int MAX_QUEUED_BYTES = 4 * ControlFrame.MAX_UNANSWERED_IDS * Long.BYTES;

    @SuppressWarnings("ArrayRecordComponent")
    private record Queued(ControlFrame controlFrame, byte[] body) {}

    private final Host host;
    private final FrameWriter writer;
    private final Credits credits;
    private final int payloadBytes;
    private final BiConsumer<ControlFrame, byte[]> listener;
    private final ArrayDeque<Queued> queue = new ArrayDeque<>(2);
    private int queuedBytes;
    private int sentBytes;
    private long lastPosted;
    private @Nullable ControlFrame arriving;
    private byte[] arrived = NO_BODY;

    ControlFrames(FrameWriter writer, int payloadBytes, BiConsumer<ControlFrame, byte[]> listener) {
        this.writer = writer;
        this.host = writer.host;
        this.credits = writer.credits;
        this.payloadBytes = payloadBytes;
        this.listener = listener;
    }

    void add(ControlFrame controlFrame, byte[] body) {
        queue.add(new Queued(controlFrame, body));
        queuedBytes += body.length;
        writer.setContended(true);
    }

    /** Throws if the peer asks for ever more answers, and takes none. */
    void checkBacklog() {
        if (queuedBytes > MAX_QUEUED_BYTES) {
            throw new ProtocolViolation("a REVOKE while " + queuedBytes + " bytes of answers wait for it");
        }
    }

    /** Sends what there is credit for, and returns whether nothing is left. */
    boolean send() {
        for (Queued next; (next = queue.peek()) != null; ) {
            if (!writer.canPost(credits.streamCredits(0))) {
                return false;
            }
            int length = Math.min(payloadBytes, next.body().length - sentBytes);
            UnsafeBuffer frame = host.claim();
            frame.putBytes(HEADER_BYTES, next.body(), sentBytes, length);
            sentBytes += length;
            boolean last = sentBytes == next.body().length;
            credits.stampControl(frame, next.controlFrame().code(), last ? 0 : FLAG_CONTINUED);
            host.post(0, HEADER_BYTES + length);
            lastPosted = host.posted();
            if (last) {
                queuedBytes -= queue.remove().body().length;
                sentBytes = 0;
            }
        }
        return true;
    }

    boolean isEmpty() {
        return queue.isEmpty();
    }

    /** Whether the peer's device holds every control frame. */
    boolean isDelivered() {
        return queue.isEmpty() && lastPosted <= host.completed();
    }

    void onFrame(UnsafeBuffer frame, int offset, int length) {
        ControlFrame controlFrame = ControlFrame.of(frame.getInt(offset + ARGUMENT_OFFSET));
        int bodyBytes = arrived.length + length - HEADER_BYTES;
        if ((arriving != null && arriving != controlFrame) || bodyBytes > controlFrame.maxBodyBytes()) {
            throw new ProtocolViolation("a " + controlFrame + " of " + bodyBytes + " bytes, over the limit of "
                    + controlFrame.maxBodyBytes() + " or inside another control frame");
        }
        byte[] body = Arrays.copyOf(arrived, bodyBytes);
        frame.getBytes(offset + HEADER_BYTES, body, arrived.length, length - HEADER_BYTES);
        boolean continued = (frame.getByte(offset + FLAGS_OFFSET) & FLAG_CONTINUED) != 0;
        arriving = continued ? controlFrame : null;
        arrived = continued ? body : NO_BODY;
        if (!continued) {
            listener.accept(controlFrame, body);
        }
    }
}
