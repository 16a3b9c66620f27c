package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;

import io.verbflux.core.internal.buffer.Chunk;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.StreamCredits;
import org.agrona.concurrent.UnsafeBuffer;

/** How the messages in a stream's outbound buffer become SENDs. Only the loop calls. */
interface Framing {
    boolean hasCredit();

    /** Who is to blame while there is no credit. */
    default Stall shortage() {
        return Stall.PEER_LOOP;
    }

    /** How many SENDs the peer has promised to keep for its subscriber. */
    int window();

    /** How many SENDs the peer has buffers for. */
    int receiveCredits();

    /**
     * Posts one SEND. The outbound buffer must not be empty, and the host must have room.
     *
     * @param moreComes whether a message is about to be appended, which counts as a backlog
     */
    void post(Host host, OutboundBuffer outbound, boolean moreComes);

    /** Frames, each paid for with a unit of the stream's window and a receive credit. */
    record Frames(Credits credits, StreamCredits streamCredits) implements Framing {
        @Override
        public boolean hasCredit() {
            return streamCredits.window() != 0 && streamCredits.receiveCredits() != 0;
        }

        /** A stalled subscriber never holds back receive credits, but a stalled loop holds back window too. */
        @Override
        public Stall shortage() {
            return streamCredits.receiveCredits() == 0 ? Stall.PEER_LOOP : Stall.PEER_SUBSCRIBER;
        }

        @Override
        public int window() {
            return streamCredits.window();
        }

        @Override
        public int receiveCredits() {
            return streamCredits.receiveCredits();
        }

        @Override
        public void post(Host host, OutboundBuffer outbound, boolean moreComes) {
            Chunk chunk = outbound.next();
            int type = chunk.fragmented ? TYPE_FRAGMENT : TYPE_MESSAGES;
            int messageBytes = chunk.fragmented && chunk.start == 0 ? chunk.end : 0;
            UnsafeBuffer frame = host.claim();
            int length = outbound.copyTo(frame, chunk);
            credits.stampData(frame, type, streamCredits, messageBytes, moreComes || !outbound.isEmpty());
            host.post(streamCredits.queueIndex(), HEADER_BYTES + length);
        }
    }

    /** One message in each SEND, and nothing else. */
    record Bare() implements Framing {
        @Override
        public boolean hasCredit() {
            return true;
        }

        @Override
        public int window() {
            return 0;
        }

        @Override
        public int receiveCredits() {
            return Integer.MAX_VALUE;
        }

        @Override
        public void post(Host host, OutboundBuffer outbound, boolean moreComes) {
            host.post(0, outbound.copyMessageTo(host.claim()));
        }
    }
}
