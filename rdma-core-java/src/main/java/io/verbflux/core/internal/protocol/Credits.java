package io.verbflux.core.internal.protocol;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_LINK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_WINDOW;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_WANTS_LINK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_WANTS_WINDOW;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TOKEN_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ACK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_SIGNAL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_UPDATE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.WINDOW_LIMIT_OFFSET;

import org.agrona.UnsafeApi;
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

    /** What the peer's frames on one lane are counted against. */
    private record Account(int lane, InLink link, Loan window) {}

    private final long peerToken;
    private final Purse[] purses;
    private final Account[] accounts;
    private final int inLinks;
    private final int outLinks;
    private int lastGrantLane;

    /** The lane of the last messages that came, until the next {@link #refresh}. Else -1. */
    private int answeredLane = -1;

    /** {@code linkLenders} has the surplus of each of this end's receive queues. */
    public Credits(Terms terms, Lender[] linkLenders, Lender windowLender) {
        peerToken = terms.peer().token();
        inLinks = terms.inLinks();
        outLinks = terms.outLinks();
        Floors theirs = terms.peer().floors();
        purses = new Purse[terms.outLanes()];
        for (int lane = 0; lane < purses.length; lane++) {
            OutLink link = lane < outLinks ? new OutLink(lane, theirs.ofLink(lane)) : purses[0].link;
            purses[lane] = new Purse(lane, link, new Allowance("window", theirs.window()));
        }
        Floors ours = terms.own().floors();
        accounts = new Account[terms.inLanes()];
        for (int lane = 0; lane < accounts.length; lane++) {
            InLink link = lane < inLinks ? new InLink(lane, ours.ofLink(lane), linkLenders[lane]) : accounts[0].link;
            Loan window = new Loan("window", ours.window(), terms.depths().receiveWindow(), windowLender);
            accounts[lane] = new Account(lane, link, window);
        }
    }

    public Purse purse(int lane) {
        return purses[lane];
    }

    public Loan inWindow(int lane) {
        return accounts[lane].window;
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
        if (lane >= accounts.length || grantLane >= purses.length || accounts[lane].link.index != link) {
            throw new ProtocolViolation("a frame for lane " + lane + " with a grant for lane " + grantLane
                    + " to receive queue " + link + ", which do not all exist or belong together");
        }
        Purse granted = purses[grantLane];
        boolean newCredit = granted.link.raiseTo(high(tagsAndLinkLimit));
        granted.window.raiseTo((int) windowLimitAndEcho);
        if (type == TYPE_ACK) {
            if (!newCredit || granted.link.owesEcho || link != 0) {
                throw new ProtocolViolation("an ACK beyond the one that it has a buffer for");
            }
            granted.link.owesEcho = true;
            return tags;
        }
        Account account = accounts[lane];
        account.link.spend(1);
        account.link.free(1);
        account.link.onEcho(high(windowLimitAndEcho));
        int flags = FrameDescriptor.flagsOf(tags);
        switch (type) {
            case TYPE_MESSAGES, TYPE_FRAGMENT -> acceptData(account, flags);
            case TYPE_UPDATE -> acceptReturn(account, flags, frame.getInt(offset + ARGUMENT_OFFSET));
            case TYPE_SIGNAL -> {}
            default -> throw new ProtocolViolation("a frame of the unknown type " + type);
        }
        return tags;
    }

    private void acceptData(Account account, int flags) {
        account.window.spend(1);
        answeredLane = account.lane;
        if ((flags & FLAG_WANTS_LINK) != 0) {
            account.link.setWanted(true);
        }
        if ((flags & FLAG_WANTS_WINDOW) != 0) {
            account.window.setWanted(true);
        }
    }

    private static void acceptReturn(Account account, int flags, int counts) {
        if ((flags & FLAG_RETURNS_LINK) != 0) {
            takeBack(account.link, counts & 0xFFFF);
        }
        if ((flags & FLAG_RETURNS_WINDOW) != 0) {
            takeBack(account.window, counts >>> 16);
        }
    }

    private static void takeBack(Loan loan, int count) {
        loan.spend(count);
        loan.free(count);
        loan.setWanted(false);
    }

    /** Works out what the next frames can grant. Call it after buffers were freed, and before stamping. */
    public void refresh() {
        answeredLane = -1;
        for (Account account : accounts) {
            if (account.lane < inLinks) {
                account.link.refresh();
            }
            account.window.refresh();
        }
    }

    /**
     * Writes the header of a frame of messages. {@code backlog} says that more of them wait. A frame that goes out
     * before the next {@link #refresh} is an answer: it grants for the lane that asked, and says nothing yet of the
     * buffers that came in since the last one.
     */
    public void stampData(UnsafeBuffer frame, int type, Purse purse, int argument, boolean backlog) {
        purse.spendLink();
        purse.window.spend();
        int flags = (purse.link.declareIf(backlog) ? FLAG_WANTS_LINK : 0)
                | (purse.window.declareIf(backlog) ? FLAG_WANTS_WINDOW : 0);
        Account granting;
        if (answeredLane < 0) {
            granting = nextToGrant();
        } else {
            granting = accounts[answeredLane];
            granting.window.refresh();
        }
        stamp(frame, type, flags, purse, granting, argument);
    }

    public void stampSignal(UnsafeBuffer frame, int code, int flags) {
        purses[0].spendLink();
        stamp(frame, TYPE_SIGNAL, flags, purses[0], nextToGrant(), code);
    }

    /** Whether any ACK or update is due. It is quicker than asking for each. */
    public boolean hasDues() {
        for (Account account : accounts) {
            if (account.link.isDue() || account.window.isDue()) {
                return true;
            }
        }
        return dueReturn() >= 0;
    }

    /** The lane whose limits an ACK should carry now, or -1. */
    public int dueAck() {
        for (int n = 0, lane = lastGrantLane; n < accounts.length; n++) {
            lane = lane + 1 < accounts.length ? lane + 1 : 0;
            if (accounts[lane].link.mayAck() && accounts[lane].window.isDue()) {
                return lane;
            }
        }
        for (int link = 0; link < inLinks; link++) {
            if (accounts[link].link.mayAck() && accounts[link].link.isDue()) {
                return link;
            }
        }
        return -1;
    }

    public void stampAck(UnsafeBuffer frame, int grantLane) {
        stamp(frame, TYPE_ACK, 0, purses[0], accounts[grantLane], 0);
        accounts[grantLane].link.onAckSent();
    }

    /** The lane on which an update should go now, to open a window or to give a surplus back, or -1. */
    public int dueUpdate() {
        int lane = dueReturn();
        if (lane < 0 && purses[0].linkCredits() > 0) {
            for (Account account : accounts) {
                if (account.window.isDue()) {
                    return 0;
                }
            }
        }
        return lane;
    }

    private int dueReturn() {
        for (Purse purse : purses) {
            if ((purse.window.isReturnDue() || purse.link.isReturnDue()) && purse.linkCredits() > 0) {
                return purse.lane;
            }
        }
        return -1;
    }

    public void stampUpdate(UnsafeBuffer frame, int lane) {
        Purse purse = purses[lane];
        purse.spendLink();
        int flags = 0;
        int counts = 0;
        if (purse.link.isReturnDue()) {
            flags |= FLAG_RETURNS_LINK;
            counts |= purse.link.giveBack();
        }
        if (purse.window.isReturnDue()) {
            flags |= FLAG_RETURNS_WINDOW;
            counts |= purse.window.giveBack() << 16;
        }
        stamp(frame, TYPE_UPDATE, flags, purse, nextToGrant(), counts);
    }

    /** Lanes take turns, those with an update due first. */
    private Account nextToGrant() {
        Account grown = accounts[0];
        for (int n = 0, lane = lastGrantLane; accounts.length > 1 && n < accounts.length; n++) {
            lane = lane + 1 < accounts.length ? lane + 1 : 0;
            Account account = accounts[lane];
            if (account.window.isDue() || (inLinks > 1 && account.link.isDue())) {
                return account;
            }
            grown = account.window.hasGrown() ? account : grown;
        }
        return grown;
    }

    private void stamp(UnsafeBuffer frame, int type, int flags, Purse purse, Account granting, int argument) {
        lastGrantLane = granting.lane;
        int tags = FrameDescriptor.tags(type, flags, purse.lane, granting.lane);
        long tagsAndLinkLimit = pair(tags, granting.link.announce());
        long windowLimitAndEcho = pair(granting.window.announce(), purse.link.limit());
        // One check for the four stores.
        frame.boundsCheck(0, HEADER_BYTES);
        byte[] array = frame.byteArray();
        long start = frame.addressOffset();
        UnsafeApi.putLong(array, start + TOKEN_OFFSET, peerToken);
        UnsafeApi.putLong(array, start + TYPE_OFFSET, tagsAndLinkLimit);
        UnsafeApi.putLong(array, start + WINDOW_LIMIT_OFFSET, windowLimitAndEcho);
        UnsafeApi.putInt(array, start + ARGUMENT_OFFSET, argument);
    }

    private static long pair(int low, int high) {
        return Integer.toUnsignedLong(low) | (long) high << Integer.SIZE;
    }

    private static int high(long pair) {
        return (int) (pair >>> Integer.SIZE);
    }

    /** Call it every few milliseconds, for each lane: what was not needed since the last call becomes due back. */
    public void checkIdle(int lane, boolean backlog) {
        if (lane < outLinks) {
            purses[lane].link.checkIdle();
        }
        if (!backlog) {
            purses[lane].window.checkIdle();
        }
    }

    /** No more frames can arrive: the link credits go back to their pools. */
    public void closeLinks() {
        for (int link = 0; link < inLinks; link++) {
            accounts[link].link.close();
        }
    }
}
