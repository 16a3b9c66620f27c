package io.verbflux.core.internal.protocol;

/** Everything that a handshake settled, from one end's side. */
public record NegotiatedParams(boolean client, Depths depths, ConnectParams own, ConnectParams peer) {
    public static final int CARRIERS = 2;

    /** The least {@link #maxMessageBytes} that leaves room for a record's header and a failure's reason. */
    public static final int MIN_CALL_BYTES = 16;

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

    /** Whether this end can pull the peer's long messages. */
    public boolean pulls() {
        return bothHave(ConnectParams.FEATURE_PULL) && depths.initiator() > 0;
    }

    public boolean peerPulls() {
        return bothHave(ConnectParams.FEATURE_PULL) && depths.responder() > 0;
    }

    private boolean bothHave(int feature) {
        return (own.features() & peer.features() & feature) != 0;
    }

    /** How many of the peer's inboxes this end sends to. */
    public int peerInboxes() {
        return client ? peer.inboxes() : 0;
    }

    public int ownInboxes() {
        return client ? 0 : own.inboxes();
    }

    /** The streams in each direction that follow those to inboxes. */
    public int transportStreams() {
        int unnumbered = FrameDescriptor.MAX_INBOXES - ownInboxes() - peerInboxes();
        return Math.min(unnumbered, Math.min(own.transportStreams(), peer.transportStreams()));
    }

    public int sendStreams() {
        return 1 + peerInboxes() + transportStreams();
    }

    public int receiveStreams() {
        return 1 + ownInboxes() + transportStreams();
    }

    /** Whether the carriers can follow those streams. They do not count among them. */
    public boolean hasCarriers() {
        return bothHave(ConnectParams.FEATURE_CALLS)
                && ownInboxes() + peerInboxes() + transportStreams() + CARRIERS <= FrameDescriptor.MAX_INBOXES
                && maxMessageBytes() >= MIN_CALL_BYTES;
    }

    public boolean announcesRevocations() {
        return bothHave(ConnectParams.FEATURE_REVOKE);
    }

    /** How many of the peer's receive queues this end sends to. On XRC, each inbox has one besides the first. */
    public int peerQueues() {
        return xrc() ? 1 + peerInboxes() : 1;
    }

    public int localQueues() {
        return xrc() ? 1 + ownInboxes() : 1;
    }

    /** The buffers that are this connection's for good in one of this end's receive queues: its floor, and for ACKs. */
    public int reservedBuffers(int queueIndex) {
        return own.floors().ofQueue(queueIndex) + (queueIndex == 0 ? peerQueues() : 0);
    }
}
