package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;

import io.verbflux.core.internal.buffer.Chunk;
import io.verbflux.core.internal.counters.Stall;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.Purse;
import org.agrona.concurrent.UnsafeBuffer;

/** How the messages in a lane's outbox become SENDs. Only the loop calls. */
interface Framing {
    boolean hasCredit();

    /** Who is to blame while there is no credit. */
    default Stall shortage() {
        return Stall.PEER_LOOP;
    }

    /** How many SENDs the peer has promised to keep for its subscriber. */
    int window();

    /** How many SENDs the peer has buffers for. */
    int linkCredits();

    /**
     * Posts one SEND. The outbox must not be empty, and the host must have room.
     *
     * @param moreComes whether a message is about to be appended, which counts as a backlog
     */
    void post(Host host, Outbox outbox, boolean moreComes);

    /** Frames, each paid for with a unit of the lane's window and a link credit. */
    record Frames(Credits credits, Purse purse) implements Framing {
        @Override
        public boolean hasCredit() {
            return purse.window() != 0 && purse.linkCredits() != 0;
        }

        /** A stalled subscriber never holds back link credits, but a stalled loop holds back window too. */
        @Override
        public Stall shortage() {
            return purse.linkCredits() == 0 ? Stall.PEER_LOOP : Stall.PEER_SUBSCRIBER;
        }

        @Override
        public int window() {
            return purse.window();
        }

        @Override
        public int linkCredits() {
            return purse.linkCredits();
        }

        @Override
        public void post(Host host, Outbox outbox, boolean moreComes) {
            Chunk chunk = outbox.next();
            int type = chunk.fragmented ? TYPE_FRAGMENT : TYPE_MESSAGES;
            int messageBytes = chunk.fragmented && chunk.start == 0 ? chunk.end : 0;
            UnsafeBuffer frame = host.claim();
            int length = outbox.copyTo(frame, chunk);
            credits.stampData(frame, type, purse, messageBytes, moreComes || !outbox.isEmpty());
            host.post(purse.link(), HEADER_BYTES + length);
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
        public int linkCredits() {
            return Integer.MAX_VALUE;
        }

        @Override
        public void post(Host host, Outbox outbox, boolean moreComes) {
            host.post(0, outbox.copyMessageTo(host.claim()));
        }
    }
}
