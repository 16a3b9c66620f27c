package io.verbflux.core.internal.protocol;

/** The credits that the peer holds for one of this end's receive queues. */
final class InLink extends Loan {
    final int index;

    /** The limit in the last ACK, and whether its echo is still to come. */
    private int ackedLimit;

    private boolean awaitsEcho;

    InLink(int index, int floor, Lender lender) {
        super("link credits", floor, Credits.MAX_LINK_CREDITS, lender);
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
