package io.verbflux.core.internal.protocol;

/** Everything that a handshake settled, from one end's side. */
public record NegotiatedParams(boolean client, Depths depths, ConnectParams own, ConnectParams peer) {
    public boolean xrc() {
        return own.kind() == ConnectParams.Kind.XRC;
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

    public int sendStreams() {
        return client ? 1 + peer.inboxes() : 1;
    }

    public int receiveStreams() {
        return client ? 1 : 1 + own.inboxes();
    }

    /** How many of the peer's receive queues this end sends to. On XRC, each stream has one. */
    public int peerQueues() {
        return xrc() ? sendStreams() : 1;
    }

    public int localQueues() {
        return xrc() ? receiveStreams() : 1;
    }

    /** The buffers that are this connection's for good in one of this end's receive queues: its floor, and for ACKs. */
    public int reservedBuffers(int queueIndex) {
        return own.floors().ofQueue(queueIndex) + (queueIndex == 0 ? peerQueues() : 0);
    }
}
