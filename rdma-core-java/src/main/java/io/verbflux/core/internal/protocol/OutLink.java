package io.verbflux.core.internal.protocol;

/** The credits for one of the peer's receive queues. */
final class OutLink extends Allowance {
    final int index;

    /** An ACK came, and this end has spent nothing since. */
    boolean owesEcho;

    OutLink(int index, int floor) {
        super("link credits", floor);
        this.index = index;
    }
}
