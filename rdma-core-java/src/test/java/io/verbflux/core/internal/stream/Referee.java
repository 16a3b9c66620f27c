package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAGS_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_CONTINUED;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_LINK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_WINDOW;
import static io.verbflux.core.internal.protocol.FrameDescriptor.GRANT_LANE_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LANE_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LINK_LIMIT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TOKEN_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ACK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_SIGNAL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_UPDATE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.WINDOW_LIMIT_OFFSET;

import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.Signal;
import io.verbflux.core.internal.protocol.Terms;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;

/**
 * The rules of docs/wire-format.md, written a second time. It sees the frames to and from one session, and says which
 * are allowed and what messages they carry.
 */
final class Referee {
    /** A link's credits, or a lane's window. */
    static final class Account {
        int limit;
        private int spent;
        boolean hasUnechoedAck;

        Account(int floor) {
            limit = floor;
        }

        int left() {
            return limit - spent;
        }

        private boolean raiseTo(int next) {
            int growth = next - limit;
            boolean allowed = growth >= 0 && growth <= 0xFFFF - left();
            limit = next;
            return allowed;
        }

        private boolean spend(int count) {
            spent += count;
            return left() >= 0;
        }
    }

    /** What one end may send. */
    static final class Direction {
        final Account[] windows;
        private final Account[] links;

        Direction(Floors floors, int linkCount, int lanes) {
            links = new Account[linkCount];
            windows = new Account[lanes];
            Arrays.setAll(links, i -> new Account(floors.ofLink(i)));
            Arrays.setAll(windows, i -> new Account(floors.window()));
        }

        int linkIndex(int lane) {
            return links.length == 1 ? 0 : lane;
        }

        Account link(int lane) {
            return links[linkIndex(lane)];
        }
    }

    /** What the session has been sent on one lane, and has not delivered. */
    static final class Lane {
        final Queue<byte[]> messages = new ArrayDeque<>();
        private final ByteArrayOutputStream begun = new ByteArrayOutputStream();
        int missingBytes;
        long heldBytes;
    }

    final Direction in;
    final Direction out;
    final Lane[] lanes;
    boolean greeted;
    boolean admitted;

    /** The code of the signal that is half sent, or 0. */
    int begunSignal;

    private final Terms terms;
    private final ByteArrayOutputStream signalBody = new ByteArrayOutputStream();
    private boolean ended;
    private boolean finished;
    private boolean closed;

    Referee(Terms terms) {
        this.terms = terms;
        in = new Direction(terms.own().floors(), terms.inLinks(), terms.inLanes());
        out = new Direction(terms.peer().floors(), terms.outLinks(), terms.outLanes());
        lanes = new Lane[terms.inLanes()];
        Arrays.setAll(lanes, i -> new Lane());
    }

    boolean hasEnded() {
        return ended;
    }

    /** Whether the peer has said that it sent all that it meant to. */
    boolean hasFinished() {
        return finished;
    }

    boolean allowsFromSession(ByteBuffer frame, int link) {
        return frame.getLong(TOKEN_OFFSET) == terms.peer().token()
                && hasCredit(frame, link, out, in)
                && Arrays.stream(in.windows)
                        .allMatch(window -> window.left() <= terms.depths().receiveWindow());
    }

    /** After it has returned false, only {@link #lanes} has a meaning. */
    boolean allowsToSession(ByteBuffer frame, int link) {
        if (!hasCredit(frame, link, in, out)) {
            return false;
        }
        Lane lane = lanes[Byte.toUnsignedInt(frame.get(LANE_OFFSET))];
        int argument = frame.getInt(ARGUMENT_OFFSET);
        byte[] payload = new byte[frame.limit() - HEADER_BYTES];
        frame.get(HEADER_BYTES, payload);
        return switch (frame.get(TYPE_OFFSET)) {
            case TYPE_MESSAGES -> admitted && !ended && allowsMessages(lane, payload);
            case TYPE_FRAGMENT -> admitted && !ended && allowsFragment(lane, argument, payload);
            case TYPE_SIGNAL -> allowsSignal(argument, (frame.get(FLAGS_OFFSET) & FLAG_CONTINUED) != 0, payload);
            default -> true;
        };
    }

    private static boolean hasCredit(ByteBuffer frame, int link, Direction along, Direction back) {
        int lane = Byte.toUnsignedInt(frame.get(LANE_OFFSET));
        int grantLane = Byte.toUnsignedInt(frame.get(GRANT_LANE_OFFSET));
        if (lane >= along.windows.length || grantLane >= back.windows.length || link != along.linkIndex(lane)) {
            return false;
        }
        Account granted = back.link(grantLane);
        int before = granted.limit;
        if (!granted.raiseTo(frame.getInt(LINK_LIMIT_OFFSET))
                || !back.windows[grantLane].raiseTo(frame.getInt(WINDOW_LIMIT_OFFSET))) {
            return false;
        }
        int type = frame.get(TYPE_OFFSET);
        if (type == TYPE_ACK) {
            boolean allowed = link == 0 && granted.limit != before && !granted.hasUnechoedAck;
            granted.hasUnechoedAck = true;
            return allowed;
        }
        along.link(lane).hasUnechoedAck = false;
        int flags = frame.get(FLAGS_OFFSET);
        int counts = frame.getInt(ARGUMENT_OFFSET);
        return along.link(lane).spend(1)
                && switch (type) {
                    case TYPE_MESSAGES, TYPE_FRAGMENT -> along.windows[lane].spend(1);
                    case TYPE_UPDATE ->
                        along.link(lane).spend((flags & FLAG_RETURNS_LINK) == 0 ? 0 : counts & 0xFFFF)
                                && along.windows[lane].spend((flags & FLAG_RETURNS_WINDOW) == 0 ? 0 : counts >>> 16);
                    default -> type == TYPE_SIGNAL;
                };
    }

    private boolean allowsMessages(Lane lane, byte[] payload) {
        ByteBuffer rest = ByteBuffer.wrap(payload).order(ByteOrder.LITTLE_ENDIAN);
        while (lane.missingBytes == 0 && rest.remaining() >= Integer.BYTES) {
            long length = Integer.toUnsignedLong(rest.getInt());
            if (length > Math.min(rest.remaining(), terms.maxMessageBytes())) {
                return false;
            }
            byte[] message = new byte[(int) length];
            rest.get(message);
            lane.messages.add(message);
            lane.heldBytes += length;
        }
        return lane.missingBytes == 0 && !rest.hasRemaining();
    }

    private boolean allowsFragment(Lane lane, int announced, byte[] payload) {
        boolean first = lane.missingBytes == 0;
        int missing = first ? announced : lane.missingBytes;
        if ((!first && announced != 0)
                || payload.length == 0
                || payload.length > missing
                || missing > terms.maxMessageBytes()) {
            return false;
        }
        lane.begun.writeBytes(payload);
        lane.heldBytes += payload.length;
        lane.missingBytes = missing - payload.length;
        if (lane.missingBytes == 0) {
            lane.messages.add(lane.begun.toByteArray());
            lane.begun.reset();
        }
        return true;
    }

    private boolean allowsSignal(int code, boolean continued, byte[] payload) {
        if (code < 1 || code > Signal.values().length || (begunSignal != 0 && code != begunSignal)) {
            return false;
        }
        Signal signal = Signal.of(code);
        signalBody.writeBytes(payload);
        if (signalBody.size() > signal.maxBodyBytes()) {
            return false;
        }
        begunSignal = continued ? code : 0;
        if (continued) {
            return true;
        }
        boolean inTurn = switch (signal) {
            case HELLO -> !terms.client() && !greeted;
            case WELCOME -> terms.client() && !admitted && !ended && listsAllInboxes(signalBody.toByteArray());
            case END ->
                admitted
                        && !ended
                        && (signalBody.size() > 0 || Arrays.stream(lanes).allMatch(lane -> lane.missingBytes == 0));
            case SHUTDOWN, PROGRESS -> admitted && signalBody.size() == 1;
            case CLOSE -> !closed;
        };
        finished |= signal == Signal.END && signalBody.size() == 0;
        signalBody.reset();
        greeted |= signal == Signal.HELLO;
        admitted |= signal == Signal.WELCOME;
        closed |= signal == Signal.CLOSE;
        ended |= signal == Signal.END || closed;
        return inTurn;
    }

    private boolean listsAllInboxes(byte[] body) {
        int at = 0;
        for (int i = 0; i < terms.peer().inboxes(); i++) {
            at += Integer.BYTES;
            if (at >= body.length) {
                return false;
            }
            at += 1 + Byte.toUnsignedInt(body[at]);
        }
        return at <= body.length;
    }
}
