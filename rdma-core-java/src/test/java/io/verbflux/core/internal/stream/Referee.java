package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.CONNECTION_ID_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.CREDIT_LIMIT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAGS_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_CONTINUED;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_CREDITS;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_WINDOW;
import static io.verbflux.core.internal.protocol.FrameDescriptor.GRANT_STREAM_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.STREAM_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ACK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_CONTROL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_UPDATE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.WINDOW_LIMIT_OFFSET;

import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.NegotiatedParams;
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
    /** A receive queue's credits, or a stream's window. */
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
        private final Account[] queues;

        Direction(Floors floors, int queueCount, int streams) {
            queues = new Account[queueCount];
            windows = new Account[streams];
            Arrays.setAll(queues, i -> new Account(floors.ofQueue(i)));
            Arrays.setAll(windows, i -> new Account(floors.window()));
        }

        int queueIndex(int stream) {
            return queues.length == 1 ? 0 : stream;
        }

        Account queue(int stream) {
            return queues[queueIndex(stream)];
        }
    }

    /** What the session has been sent on one stream, and has not delivered. */
    static final class Stream {
        final Queue<byte[]> messages = new ArrayDeque<>();
        private final ByteArrayOutputStream begun = new ByteArrayOutputStream();
        int missingBytes;
        long heldBytes;
    }

    final Direction in;
    final Direction out;
    final Stream[] streams;
    boolean helloDone;
    boolean admitted;

    /** The code of the control frame that is half sent, or 0. */
    int begunControlFrame;

    private final NegotiatedParams params;
    private final ByteArrayOutputStream controlFrameBody = new ByteArrayOutputStream();
    private boolean ended;
    private boolean finished;
    private boolean closed;

    Referee(NegotiatedParams params) {
        this.params = params;
        in = new Direction(params.own().floors(), params.localQueues(), params.receiveStreams());
        out = new Direction(params.peer().floors(), params.peerQueues(), params.sendStreams());
        streams = new Stream[params.receiveStreams()];
        Arrays.setAll(streams, i -> new Stream());
    }

    boolean hasEnded() {
        return ended;
    }

    /** Whether the peer has said that it sent all that it meant to. */
    boolean hasFinished() {
        return finished;
    }

    boolean allowsFromSession(ByteBuffer frame, int queue) {
        return frame.getLong(CONNECTION_ID_OFFSET) == params.peer().connectionId()
                && hasCredit(frame, queue, out, in)
                && Arrays.stream(in.windows)
                        .allMatch(window -> window.left() <= params.depths().receiveWindow());
    }

    /** After it has returned false, only {@link #streams} has a meaning. */
    boolean allowsToSession(ByteBuffer frame, int queue) {
        if (!hasCredit(frame, queue, in, out)) {
            return false;
        }
        Stream stream = streams[Byte.toUnsignedInt(frame.get(STREAM_OFFSET))];
        int argument = frame.getInt(ARGUMENT_OFFSET);
        byte[] payload = new byte[frame.limit() - HEADER_BYTES];
        frame.get(HEADER_BYTES, payload);
        return switch (frame.get(TYPE_OFFSET)) {
            case TYPE_MESSAGES -> admitted && !ended && allowsMessages(stream, payload);
            case TYPE_FRAGMENT -> admitted && !ended && allowsFragment(stream, argument, payload);
            case TYPE_CONTROL -> allowsControlFrame(argument, (frame.get(FLAGS_OFFSET) & FLAG_CONTINUED) != 0, payload);
            default -> true;
        };
    }

    private static boolean hasCredit(ByteBuffer frame, int queue, Direction along, Direction back) {
        int stream = Byte.toUnsignedInt(frame.get(STREAM_OFFSET));
        int grantStream = Byte.toUnsignedInt(frame.get(GRANT_STREAM_OFFSET));
        if (stream >= along.windows.length || grantStream >= back.windows.length || queue != along.queueIndex(stream)) {
            return false;
        }
        Account granted = back.queue(grantStream);
        int before = granted.limit;
        if (!granted.raiseTo(frame.getInt(CREDIT_LIMIT_OFFSET))
                || !back.windows[grantStream].raiseTo(frame.getInt(WINDOW_LIMIT_OFFSET))) {
            return false;
        }
        int type = frame.get(TYPE_OFFSET);
        if (type == TYPE_ACK) {
            boolean allowed = queue == 0 && granted.limit != before && !granted.hasUnechoedAck;
            granted.hasUnechoedAck = true;
            return allowed;
        }
        along.queue(stream).hasUnechoedAck = false;
        int flags = frame.get(FLAGS_OFFSET);
        int counts = frame.getInt(ARGUMENT_OFFSET);
        return along.queue(stream).spend(1)
                && switch (type) {
                    case TYPE_MESSAGES, TYPE_FRAGMENT -> along.windows[stream].spend(1);
                    case TYPE_UPDATE ->
                        along.queue(stream).spend((flags & FLAG_RETURNS_CREDITS) == 0 ? 0 : counts & 0xFFFF)
                                && along.windows[stream].spend((flags & FLAG_RETURNS_WINDOW) == 0 ? 0 : counts >>> 16);
                    default -> type == TYPE_CONTROL;
                };
    }

    private boolean allowsMessages(Stream stream, byte[] payload) {
        ByteBuffer rest = ByteBuffer.wrap(payload).order(ByteOrder.LITTLE_ENDIAN);
        while (stream.missingBytes == 0 && rest.remaining() >= Integer.BYTES) {
            long length = Integer.toUnsignedLong(rest.getInt());
            if (length > Math.min(rest.remaining(), params.maxMessageBytes())) {
                return false;
            }
            byte[] message = new byte[(int) length];
            rest.get(message);
            stream.messages.add(message);
            stream.heldBytes += length;
        }
        return stream.missingBytes == 0 && !rest.hasRemaining();
    }

    private boolean allowsFragment(Stream stream, int announced, byte[] payload) {
        boolean first = stream.missingBytes == 0;
        int missing = first ? announced : stream.missingBytes;
        if ((!first && announced != 0)
                || payload.length == 0
                || payload.length > missing
                || missing > params.maxMessageBytes()) {
            return false;
        }
        stream.begun.writeBytes(payload);
        stream.heldBytes += payload.length;
        stream.missingBytes = missing - payload.length;
        if (stream.missingBytes == 0) {
            stream.messages.add(stream.begun.toByteArray());
            stream.begun.reset();
        }
        return true;
    }

    private boolean allowsControlFrame(int code, boolean continued, byte[] payload) {
        if (code < 1 || code > ControlFrame.values().length || (begunControlFrame != 0 && code != begunControlFrame)) {
            return false;
        }
        ControlFrame controlFrame = ControlFrame.of(code);
        controlFrameBody.writeBytes(payload);
        if (controlFrameBody.size() > controlFrame.maxBodyBytes()) {
            return false;
        }
        begunControlFrame = continued ? code : 0;
        if (continued) {
            return true;
        }
        boolean inTurn = switch (controlFrame) {
            case HELLO -> !params.client() && !helloDone;
            case WELCOME -> params.client() && !admitted && !ended && listsAllInboxes(controlFrameBody.toByteArray());
            case END ->
                admitted
                        && !ended
                        && (controlFrameBody.size() > 0
                                || Arrays.stream(streams).allMatch(stream -> stream.missingBytes == 0));
            case SHUTDOWN, PROGRESS -> admitted && controlFrameBody.size() == 1;
            case CLOSE -> !closed;
        };
        finished |= controlFrame == ControlFrame.END && controlFrameBody.size() == 0;
        controlFrameBody.reset();
        helloDone |= controlFrame == ControlFrame.HELLO;
        admitted |= controlFrame == ControlFrame.WELCOME;
        closed |= controlFrame == ControlFrame.CLOSE;
        ended |= controlFrame == ControlFrame.END || closed;
        return inTurn;
    }

    private boolean listsAllInboxes(byte[] body) {
        int at = 0;
        for (int i = 0; i < params.peer().inboxes(); i++) {
            at += Integer.BYTES;
            if (at >= body.length) {
                return false;
            }
            at += 1 + Byte.toUnsignedInt(body[at]);
        }
        return at <= body.length;
    }
}
