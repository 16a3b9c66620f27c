package io.verbflux.core.internal.protocol;

/** What one lane pays for its frames with: its own window, and a link's credits, which other lanes may share. */
public final class Purse {
    final int lane;
    final OutLink link;
    final Allowance window;

    Purse(int lane, OutLink link, Allowance window) {
        this.lane = lane;
        this.link = link;
        this.window = window;
    }

    /** Which of the peer's receive queues the lane's frames go to. */
    public int link() {
        return link.index;
    }

    public int linkCredits() {
        return link.available();
    }

    public int window() {
        return window.available();
    }

    /** Whether the lane's next frame tells the peer that the buffer for ACKs is posted again. */
    public boolean owesEcho() {
        return link.owesEcho;
    }

    /** Whether a later {@link Credits#checkIdle} may find something to give back. A lane with a backlog keeps its window. */
    public boolean isBorrowing(boolean backlog) {
        return link.isBorrowing() || (!backlog && window.isBorrowing());
    }

    void spendLink() {
        link.spend();
        link.owesEcho = false;
    }
}
