package io.verbflux.core.internal.protocol;

/** The credits that one stream's frames spend: its own window, and receive credits, which other streams may share. */
public final class StreamCredits {
    final int stream;
    final PeerQueueCredits queue;
    final SendWindow window;

    StreamCredits(int stream, PeerQueueCredits queue, SendWindow window) {
        this.stream = stream;
        this.queue = queue;
        this.window = window;
    }

    /** Which of the peer's receive queues the stream's frames go to. */
    public int queueIndex() {
        return queue.index;
    }

    public int receiveCredits() {
        return queue.available();
    }

    public int window() {
        return window.available();
    }

    /** Whether the stream's next frame tells the peer that the buffer for ACKs is posted again. */
    public boolean owesEcho() {
        return queue.owesEcho;
    }

    /** Whether a later {@link Credits#checkIdle} may find receive credits to give back. */
    public boolean isBorrowingReceiveCredits() {
        return queue.isBorrowing();
    }

    /** The same for its window. */
    public boolean isBorrowingWindow() {
        return window.isBorrowing();
    }

    void spendReceiveCredit() {
        queue.spend();
        queue.owesEcho = false;
    }
}
