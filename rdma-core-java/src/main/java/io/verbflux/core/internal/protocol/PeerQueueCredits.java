package io.verbflux.core.internal.protocol;

/** The credits for one of the peer's receive queues. */
final class PeerQueueCredits extends SendWindow {
    final int index;

    /** An ACK came, and this end has spent nothing since. */
    boolean owesEcho;

    PeerQueueCredits(int index, int floor) {
        super("receive credits", floor);
        this.index = index;
    }
}
