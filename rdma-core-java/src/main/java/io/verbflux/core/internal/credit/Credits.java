package io.verbflux.core.internal.credit;

import static io.verbflux.core.internal.wire.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.wire.FrameDescriptor.FLAG_RETURNS_LINK;
import static io.verbflux.core.internal.wire.FrameDescriptor.FLAG_RETURNS_WINDOW;
import static io.verbflux.core.internal.wire.FrameDescriptor.FLAG_WANTS_LINK;
import static io.verbflux.core.internal.wire.FrameDescriptor.FLAG_WANTS_WINDOW;
import static io.verbflux.core.internal.wire.FrameDescriptor.TOKEN_OFFSET;
import static io.verbflux.core.internal.wire.FrameDescriptor.TYPE_ACK;
import static io.verbflux.core.internal.wire.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.wire.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.wire.FrameDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.wire.FrameDescriptor.TYPE_SIGNAL;
import static io.verbflux.core.internal.wire.FrameDescriptor.TYPE_UPDATE;
import static io.verbflux.core.internal.wire.FrameDescriptor.WINDOW_LIMIT_OFFSET;

import io.verbflux.core.internal.wire.FrameDescriptor;
import io.verbflux.core.internal.wire.ProtocolViolation;
import io.verbflux.core.internal.wire.Terms;
import java.util.Arrays;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * All the counters of one connection, and the frame headers that carry them. One thread calls.
 *
 * <p>Every frame spends a link credit but an ACK, for which each link has one buffer reserved. An ACK must grant a new
 * link credit, and the next waits until a spending frame has echoed it. So that buffer is always free, a sender with
 * no credit always gets one, and no ACK answers an ACK.
 */
public final class Credits {
    /** The most link credits for one peer: enough to fill a 100 Gb/s link over a round trip of 20 microseconds. */
    public static final int MAX_LINK_CREDITS = 64;

    private final long peerToken;
    private final Allowance[] outLinks;
    private final Allowance[] outWindows;
    private final Loan[] inLinks;
    private final Loan[] inWindows;

    /** For each out link: an ACK came, and this end has spent nothing since. */
    private final boolean[] owesEcho;

    /** For each in link: the limit in the last ACK, and whether its echo is still to come. */
    private final int[] ackedLimit;

    private final boolean[] awaitsEcho;
    private int lastGrantLane;

    /** {@code linkLenders} has the surplus of each of this end's receive queues. */
    public Credits(Terms terms, Lender[] linkLenders, Lender windowLender) {
        peerToken = terms.peer().token();
        outLinks = new Allowance[terms.outLinks()];
        outWindows = new Allowance[terms.outLanes()];
        inLinks = new Loan[terms.inLinks()];
        inWindows = new Loan[terms.inLanes()];
        int floor = terms.own().floors().window();
        Arrays.setAll(
                outLinks,
                i -> new Allowance("link credits", terms.peer().floors().ofLink(i)));
        Arrays.setAll(
                outWindows, i -> new Allowance("window", terms.peer().floors().window()));
        Arrays.setAll(
                inLinks,
                i -> new Loan("link credits", terms.own().floors().ofLink(i), MAX_LINK_CREDITS, linkLenders[i]));
        Arrays.setAll(inWindows, i -> new Loan("window", floor, terms.depths().receiveWindow(), windowLender));
        owesEcho = new boolean[outLinks.length];
        ackedLimit = new int[inLinks.length];
        awaitsEcho = new boolean[inLinks.length];
    }

    /** Which of the peer's receive queues a lane's frames go to. */
    public int outLink(int lane) {
        return outLinks.length == 1 ? 0 : lane;
    }

    private int inLink(int lane) {
        return inLinks.length == 1 ? 0 : lane;
    }

    public Loan inWindow(int lane) {
        return inWindows[lane];
    }

    public int linkCredits(int lane) {
        return outLinks[outLink(lane)].available();
    }

    public int window(int lane) {
        return outWindows[lane].available();
    }

    /**
     * Checks and counts a frame that landed in this end's receive queue {@code link}. Its buffer must be posted again
     * before any later frame is. Returns its {@linkplain FrameDescriptor#tags tags}.
     */
    public int accept(UnsafeBuffer frame, int offset, int link) {
        // Two fields with each access, as each access is checked.
        long tagsAndLinkLimit = frame.getLong(offset + TYPE_OFFSET);
        long windowLimitAndEcho = frame.getLong(offset + WINDOW_LIMIT_OFFSET);
        int tags = (int) tagsAndLinkLimit;
        int type = FrameDescriptor.typeOf(tags);
        int lane = FrameDescriptor.laneOf(tags);
        int grantLane = FrameDescriptor.grantLaneOf(tags);
        if (lane >= inWindows.length || grantLane >= outWindows.length || inLink(lane) != link) {
            throw new ProtocolViolation("a frame for lane " + lane + " with a grant for lane " + grantLane
                    + " to receive queue " + link + ", which do not all exist or belong together");
        }
        int granted = outLink(grantLane);
        boolean newCredit = outLinks[granted].raiseTo(high(tagsAndLinkLimit));
        outWindows[grantLane].raiseTo((int) windowLimitAndEcho);
        if (type == TYPE_ACK) {
            if (!newCredit || owesEcho[granted] || link != 0) {
                throw new ProtocolViolation("an ACK beyond the one that it has a buffer for");
            }
            owesEcho[granted] = true;
            return tags;
        }
        inLinks[link].spend(1);
        inLinks[link].free(1);
        if (awaitsEcho[link]) {
            awaitsEcho[link] = high(windowLimitAndEcho) - ackedLimit[link] < 0;
        }
        int flags = FrameDescriptor.flagsOf(tags);
        switch (type) {
            case TYPE_MESSAGES, TYPE_FRAGMENT -> acceptData(lane, flags);
            case TYPE_UPDATE -> acceptReturn(lane, flags, frame.getInt(offset + ARGUMENT_OFFSET));
            case TYPE_SIGNAL -> {}
            default -> throw new ProtocolViolation("a frame of the unknown type " + type);
        }
        return tags;
    }

    private void acceptData(int lane, int flags) {
        inWindows[lane].spend(1);
        if ((flags & FLAG_WANTS_LINK) != 0) {
            inLinks[inLink(lane)].setWanted(true);
        }
        if ((flags & FLAG_WANTS_WINDOW) != 0) {
            inWindows[lane].setWanted(true);
        }
    }

    private void acceptReturn(int lane, int flags, int counts) {
        if ((flags & FLAG_RETURNS_LINK) != 0) {
            takeBack(inLinks[inLink(lane)], counts & 0xFFFF);
        }
        if ((flags & FLAG_RETURNS_WINDOW) != 0) {
            takeBack(inWindows[lane], counts >>> 16);
        }
    }

    private static void takeBack(Loan loan, int count) {
        loan.spend(count);
        loan.free(count);
        loan.setWanted(false);
    }

    /** Works out what the next frames can grant. Call it after buffers were freed, and before stamping. */
    public void refresh() {
        for (Loan link : inLinks) {
            link.refresh();
        }
        for (Loan window : inWindows) {
            window.refresh();
        }
    }

    /** Whether the lane's next frame tells the peer that the buffer for ACKs is posted again. */
    public boolean owesEcho(int lane) {
        return owesEcho[outLink(lane)];
    }

    /** As {@link #refresh}, for one lane's window alone, so that frames say nothing yet of the buffers that came in since. */
    public void refreshWindow(int lane) {
        inWindows[lane].refresh();
    }

    /** Writes the header of a frame of messages. {@code backlog} says that more of them wait. */
    public void stampData(UnsafeBuffer frame, int type, int lane, int argument, boolean backlog) {
        Allowance link = spendLink(lane);
        outWindows[lane].spend();
        int flags = (link.declareIf(backlog) ? FLAG_WANTS_LINK : 0)
                | (outWindows[lane].declareIf(backlog) ? FLAG_WANTS_WINDOW : 0);
        stamp(frame, type, flags, lane, nextGrantLane(), argument);
    }

    public void stampSignal(UnsafeBuffer frame, int code, int flags) {
        spendLink(0);
        stamp(frame, TYPE_SIGNAL, flags, 0, nextGrantLane(), code);
    }

    /** The lane whose limits an ACK should carry now, or -1. */
    public int dueAck() {
        for (int n = 0, lane = lastGrantLane; n < inWindows.length; n++) {
            lane = lane + 1 < inWindows.length ? lane + 1 : 0;
            Loan link = inLinks[inLink(lane)];
            if (!awaitsEcho[inLink(lane)] && link.hasGrown() && inWindows[lane].isDue()) {
                return lane;
            }
        }
        for (int link = 0; link < inLinks.length; link++) {
            if (!awaitsEcho[link] && inLinks[link].isDue()) {
                return link;
            }
        }
        return -1;
    }

    public void stampAck(UnsafeBuffer frame, int grantLane) {
        stamp(frame, TYPE_ACK, 0, 0, grantLane, 0);
        ackedLimit[inLink(grantLane)] = inLinks[inLink(grantLane)].announce();
        awaitsEcho[inLink(grantLane)] = true;
    }

    /** The lane on which an update should go now, to open a window or to give a surplus back, or -1. */
    public int dueUpdate() {
        for (int lane = 0; lane < outWindows.length; lane++) {
            if ((outWindows[lane].isReturnDue() || outLinks[outLink(lane)].isReturnDue()) && linkCredits(lane) > 0) {
                return lane;
            }
        }
        if (linkCredits(0) > 0) {
            for (Loan window : inWindows) {
                if (window.isDue()) {
                    return 0;
                }
            }
        }
        return -1;
    }

    public void stampUpdate(UnsafeBuffer frame, int lane) {
        Allowance link = spendLink(lane);
        int flags = 0;
        int counts = 0;
        if (link.isReturnDue()) {
            flags |= FLAG_RETURNS_LINK;
            counts |= link.giveBack();
        }
        if (outWindows[lane].isReturnDue()) {
            flags |= FLAG_RETURNS_WINDOW;
            counts |= outWindows[lane].giveBack() << 16;
        }
        stamp(frame, TYPE_UPDATE, flags, lane, nextGrantLane(), counts);
    }

    private Allowance spendLink(int lane) {
        Allowance link = outLinks[outLink(lane)];
        link.spend();
        owesEcho[outLink(lane)] = false;
        return link;
    }

    /** Lanes take turns, those with an update due first. */
    private int nextGrantLane() {
        int grown = 0;
        for (int n = 0, lane = lastGrantLane; inWindows.length > 1 && n < inWindows.length; n++) {
            lane = lane + 1 < inWindows.length ? lane + 1 : 0;
            if (inWindows[lane].isDue() || (inLinks.length > 1 && inLinks[lane].isDue())) {
                return lane;
            }
            grown = inWindows[lane].hasGrown() ? lane : grown;
        }
        return grown;
    }

    private void stamp(UnsafeBuffer frame, int type, int flags, int lane, int grantLane, int argument) {
        lastGrantLane = grantLane;
        int tags = FrameDescriptor.tags(type, flags, lane, grantLane);
        long tagsAndLinkLimit = pair(tags, inLinks[inLink(grantLane)].announce());
        long windowLimitAndEcho = pair(inWindows[grantLane].announce(), outLinks[outLink(lane)].limit());
        frame.putLong(TOKEN_OFFSET, peerToken);
        frame.putLong(TYPE_OFFSET, tagsAndLinkLimit);
        frame.putLong(WINDOW_LIMIT_OFFSET, windowLimitAndEcho);
        frame.putInt(ARGUMENT_OFFSET, argument);
    }

    private static long pair(int low, int high) {
        return Integer.toUnsignedLong(low) | (long) high << Integer.SIZE;
    }

    private static int high(long pair) {
        return (int) (pair >>> Integer.SIZE);
    }

    /** Whether a later {@link #checkIdle} may find something to give back. A lane with a backlog keeps its window. */
    public boolean isBorrowing(int lane, boolean backlog) {
        return outLinks[outLink(lane)].isBorrowing() || (!backlog && outWindows[lane].isBorrowing());
    }

    /** Call it every few milliseconds, for each lane: what was not needed since the last call becomes due back. */
    public void checkIdle(int lane, boolean backlog) {
        if (lane < outLinks.length) {
            outLinks[lane].checkIdle();
        }
        if (!backlog) {
            outWindows[lane].checkIdle();
        }
    }

    /** No more frames can arrive: the link credits go back to their pools. */
    public void closeLinks() {
        for (Loan link : inLinks) {
            link.close();
        }
    }
}
