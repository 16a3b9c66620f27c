package io.verbflux.core.internal.stream;

import io.verbflux.core.internal.eventloop.SendAllowance;
import java.util.ArrayDeque;

/**
 * A stream's sends that wait for the loop: paused ones to be resumed, and finished ones to be completed. Only the loop
 * calls, unless a method says otherwise.
 */
final class WaitingSends {
    private static final int MIN_SWEPT = 16;

    private final SendHost host;
    private final Framing framing;
    private final OutboundBuffer outbound;
    private final SendAllowance allowance;
    private final int payloadBytes;

    /** Guarded by this: the sends whose pause or completion the loop has yet to see. */
    private final ArrayDeque<SendDemand> noticedPauses = new ArrayDeque<>(1);

    private final ArrayDeque<SendDemand> noticedCompletions = new ArrayDeque<>(1);
    private volatile boolean hasNoticed;

    private final ArrayDeque<SendDemand> paused = new ArrayDeque<>(1);

    /** The position after what waited when the first of them came to be first, or -1. */
    private long turnAt = -1;

    /** Sends whose publishers have completed: first until their messages have left, and then until they have arrived. */
    private final ArrayDeque<SendDemand> leaving = new ArrayDeque<>(1);

    private final ArrayDeque<SendDemand> arriving = new ArrayDeque<>(1);

    private int sweepAt = MIN_SWEPT;

    WaitingSends(SendHost host, Framing framing, OutboundBuffer outbound, int payloadBytes) {
        this.host = host;
        this.framing = framing;
        this.outbound = outbound;
        this.payloadBytes = payloadBytes;
        this.allowance = host.newAllowance();
    }

    /** Any thread may call. */
    void noticePause(SendDemand send) {
        notice(noticedPauses, send);
    }

    /** Any thread may call. */
    void noticeCompletion(SendDemand send) {
        notice(noticedCompletions, send);
    }

    private void notice(ArrayDeque<SendDemand> noticed, SendDemand send) {
        synchronized (this) {
            noticed.add(send);
            hasNoticed = true;
        }
        host.wake();
    }

    void takeNotices() {
        if (hasNoticed) {
            moveNoticed();
        }
    }

    private synchronized void moveNoticed() {
        hasNoticed = false;
        for (SendDemand send; (send = noticedPauses.poll()) != null; ) {
            paused.add(send);
        }
        for (SendDemand send; (send = noticedCompletions.poll()) != null; ) {
            send.completedAt = outbound.endPosition();
            leaving.add(send);
        }
        if (size() > sweepAt) {
            sweep();
        }
    }

    private int size() {
        return paused.size() + leaving.size() + arriving.size();
    }

    /** Behind a stalled peer, sends that have ended would never get to the front. */
    private void sweep() {
        paused.removeIf(send -> !send.isLive());
        leaving.removeIf(SendDemand::isCancelled);
        arriving.removeIf(SendDemand::isCancelled);
        sweepAt = 2 * size() + MIN_SWEPT;
    }

    boolean hasPaused() {
        return !paused.isEmpty();
    }

    /** Whether a publisher has more, and waits only for the loop. */
    boolean waitsForBurst() {
        return allowance.isWaiting();
    }

    /** Resumes one send, and returns whether any could be. */
    boolean tryResume(boolean alone) {
        if (framing.countValues(0)) {
            host.wake();
            return false;
        }
        boolean hasResumed = tryResumeInTurn(alone);
        if (paused.isEmpty()) {
            allowance.reset();
        }
        return hasResumed;
    }

    /** A send's turn comes when there is room, and at the latest when all that waited has left. */
    private boolean tryResumeInTurn(boolean alone) {
        for (int left = paused.size(); left > 0; left--) {
            SendDemand send = paused.element();
            if (send.isLive() && !send.isWritable()) {
                turnAt = turnAt < 0 ? outbound.endPosition() : turnAt;
                if (turnAt > leftMessages()) {
                    return false;
                }
            }
            turnAt = -1;
            paused.remove();
            if (send.isLive() && (send.waitsForBudget() || !allowance.mayRequest(send.bytesInARow()))) {
                paused.add(send);
            } else if (send.isLive()) {
                resume(send, alone && paused.isEmpty());
                return true;
            }
        }
        return false;
    }

    private void resume(SendDemand send, boolean alone) {
        outbound.setOwnTurn(true);
        try {
            if (send.resume((long) (alone ? Protocol.FRAMES_PER_PUMP + 1 : 1) * payloadBytes, allowance)) {
                paused.add(send);
            }
        } finally {
            outbound.setOwnTurn(false);
        }
    }

    /** The position up to which messages are posted, or if they are long released. */
    long leftMessages() {
        return Math.min(outbound.framedMessages(), framing.firstUnreleased());
    }

    /** Completes the sends whose last message the peer's device holds. */
    void complete() {
        for (SendDemand send; (send = leaving.peek()) != null && send.completedAt <= leftMessages(); ) {
            send.lastPosted = framing.lastPosted();
            arriving.add(leaving.remove());
        }
        for (SendDemand send; (send = arriving.peek()) != null && send.lastPosted <= host.completed(); ) {
            arriving.remove().end(null);
        }
    }

    /** Forgets those whose messages have not left, and with {@code postedToo} all. */
    void abandon(boolean postedToo) {
        leaving.clear();
        paused.clear();
        allowance.reset();
        if (postedToo) {
            arriving.clear();
        }
    }

    /** The sends whose messages are all posted, and have yet to arrive. */
    Iterable<SendDemand> arriving() {
        return arriving;
    }
}
