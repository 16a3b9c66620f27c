package io.verbflux.core.internal.protocol;

/** The credits that the peer holds for one of this end's receive queues. */
final class LocalQueueCredits extends ReceiveWindow {
    final int index;

    /** The limit in the last ACK, and whether its echo is still to come. */
    private int ackedLimit;

    private boolean awaitsEcho;

    LocalQueueCredits(int index, int floor, CreditPool creditPool) {
        super("receive credits", floor, Credits.MAX_RECEIVE_CREDITS, creditPool);
        this.index = index;
    }

    boolean mayAck() {
        return !awaitsEcho && hasGrown();
    }

    void onAckSent() {
        ackedLimit = announce();
        awaitsEcho = true;
    }

    void onEcho(int limit) {
        if (awaitsEcho) {
            awaitsEcho = limit - ackedLimit < 0;
        }
    }
}
