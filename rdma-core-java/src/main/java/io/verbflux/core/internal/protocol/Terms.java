package io.verbflux.core.internal.protocol;

/** Everything that a handshake settled, from one end's side. */
public record Terms(boolean client, Depths depths, Offer own, Offer peer) {
    public boolean xrc() {
        return own.kind() == Offer.Kind.XRC;
    }

    public int bufferBytes() {
        return Math.min(own.bufferBytes(), peer.bufferBytes());
    }

    public int payloadBytes() {
        return bufferBytes() - FrameDescriptor.HEADER_BYTES;
    }

    public int maxMessageBytes() {
        return Math.min(own.maxMessageBytes(), peer.maxMessageBytes());
    }

    public int outLanes() {
        return client ? 1 + peer.inboxes() : 1;
    }

    public int inLanes() {
        return client ? 1 : 1 + own.inboxes();
    }

    /** How many of the peer's receive queues this end sends to. On XRC, each lane has one. */
    public int outLinks() {
        return xrc() ? outLanes() : 1;
    }

    public int inLinks() {
        return xrc() ? inLanes() : 1;
    }

    /** The buffers that are this connection's for good in one of this end's receive queues: its floor, and for ACKs. */
    public int reservedBuffers(int inLink) {
        return own.floors().ofLink(inLink) + (inLink == 0 ? outLinks() : 0);
    }
}
