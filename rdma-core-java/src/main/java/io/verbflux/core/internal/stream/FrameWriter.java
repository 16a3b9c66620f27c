package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.BUFFER_BYTES;

import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.StreamCredits;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Shares a session's receive credits and its one claimed send buffer among all that send. A frame that is being filled in
 * that buffer has spent nothing yet. It is posted before any other frame, so it keeps its credit and never holds up an ACK.
 * Only the loop calls.
 */
final class FrameWriter {
    final Host host;
    final Credits credits;
    final PumpTimer timer;

    /** The stream whose open frame is in the send buffer, or was last. */
    private @Nullable OutboundBuffer claimant;

    private boolean isClaimed;

    /** Whether something waits for credit or room, which a message from a callback must not take out of turn. */
    private boolean isContended = true;

    private long announcedFrames;

    FrameWriter(Host host, Credits credits) {
        this.host = host;
        this.credits = credits;
        this.timer = new PumpTimer(host);
    }

    /** Posts the frame that is in the send buffer. Returns false if that is impossible, as an encoder is calling. */
    boolean flush() {
        OutboundBuffer outbound = claimant;
        if (isClaimed && outbound != null && !outbound.open.isBusy()) {
            outbound.closeFrame(false);
        }
        return !isClaimed;
    }

    /** Whether a frame can be posted now that spends one of these receive credits. */
    boolean canPost(StreamCredits streamCredits) {
        boolean can = flush() && streamCredits.receiveCredits() != 0 && host.hasRoom();
        if (can && host.needsShortFrame()) {
            can = postShortFrame(streamCredits);
        }
        isContended |= !can;
        return can;
    }

    /** Returns whether another frame can follow. */
    private boolean postShortFrame(StreamCredits streamCredits) {
        credits.stampUpdate(host.claim(), 0);
        host.post(0, FrameDescriptor.HEADER_BYTES);
        return streamCredits.receiveCredits() != 0 && host.hasRoom();
    }

    @Nullable
    UnsafeBuffer tryClaim(OutboundBuffer outbound, StreamCredits streamCredits, boolean isOwnTurn) {
        if ((isContended && !isOwnTurn) || !canPost(streamCredits)) {
            return null;
        }
        if (claimant != outbound) {
            claimant = outbound;
        }
        isClaimed = true;
        return host.claimWiped();
    }

    void endClaim() {
        isClaimed = false;
    }

    /** A pump clears this once nothing must go ahead of messages. */
    void setContended(boolean contended) {
        isContended = contended;
    }

    void countAnnounced(int messageBytes) {
        announcedFrames += messageBytes / BUFFER_BYTES;
    }

    /** The frames that were posted, and those that the announced messages would fill. */
    long work() {
        return host.posted() + announcedFrames;
    }
}
