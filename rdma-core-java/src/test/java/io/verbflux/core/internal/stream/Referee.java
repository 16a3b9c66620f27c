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
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ANNOUNCE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_CONTROL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_DISPOSITION;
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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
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
            return stream < queues.length ? stream : 0;
        }

        Account queue(int stream) {
            return queues[queueIndex(stream)];
        }
    }

    /** A message for the session. A long one may arrive more than once, and then the last time counts. */
    static final class Message {
        final int number;
        final int length;
        private final long address;
        private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        private boolean mayBeDropped;

        private Message(int number, int length, long address) {
            this.number = number;
            this.length = length;
            this.address = address;
        }

        int missingBytes() {
            return length - bytes.size();
        }

        boolean matches(byte[] delivered) {
            return (missingBytes() == 0 && Arrays.equals(delivered, bytes.toByteArray()))
                    || (address != 0 && Arrays.equals(delivered, memoryAt(address, length)));
        }

        /** Whether its sender still keeps it. */
        boolean mayBeDropped() {
            return mayBeDropped;
        }
    }

    /** One stream's long messages, in either direction. */
    static final class Announced {
        final List<Message> all = new ArrayList<>();
        final Queue<Message> fetched = new ArrayDeque<>();
        int released;

        int unreleased() {
            return all.size() - released;
        }

        private boolean allowsAnnouncements(ByteBuffer payload, int maxMessageBytes, Queue<Message> messages) {
            int count = payload.remaining() / ANNOUNCEMENT_BYTES;
            boolean allowed = count > 0
                    && payload.remaining() % ANNOUNCEMENT_BYTES == 0
                    && unreleased() + count <= MAX_UNRELEASED;
            for (int at = 0; allowed && at < payload.remaining(); at += ANNOUNCEMENT_BYTES) {
                Message message = new Message(all.size(), payload.getInt(at), payload.getLong(at + 8));
                allowed = message.length > 0 && message.length <= maxMessageBytes;
                message.mayBeDropped = true;
                all.add(message);
                messages.add(message);
            }
            return allowed;
        }

        private boolean allowsFragment(int number, byte[] payload) {
            Message message = fetched.peek();
            if (message == null
                    || message.number != number
                    || payload.length == 0
                    || payload.length > message.missingBytes()) {
                return false;
            }
            message.bytes.writeBytes(payload);
            if (message.missingBytes() == 0) {
                fetched.remove();
            }
            return true;
        }

        private boolean allowsDisposition(int count, ByteBuffer payload) {
            if (count < released
                    || count > all.size()
                    || payload.remaining() % Integer.BYTES != 0
                    || fetched.stream().anyMatch(message -> message.number < count)) {
                return false;
            }
            while (released < count) {
                all.get(released++).mayBeDropped = false;
            }
            while (payload.hasRemaining()) {
                int number = payload.getInt();
                if (number < released || number >= all.size() || fetched.contains(all.get(number))) {
                    return false;
                }
                all.get(number).bytes.reset();
                fetched.add(all.get(number));
            }
            return true;
        }
    }

    /** What the session has been sent on one stream, and has not delivered. */
    static final class Stream {
        final Queue<Message> messages = new ArrayDeque<>();
        final Announced announced = new Announced();

        /** What the session cannot have dropped. */
        long heldBytes() {
            return messages.stream()
                    .filter(message -> !message.mayBeDropped || announced.fetched.contains(message))
                    .mapToLong(message -> message.length)
                    .sum();
        }
    }

    static final int ANNOUNCEMENT_BYTES = 16;
    static final int MAX_UNRELEASED = 32;

    final Direction in;
    final Direction out;
    final Stream[] streams;

    /** By the session. */
    final Announced[] announced;

    /** Whether the last frame may be taken or refused, as that depends on what the session has not said yet. */
    boolean isUndecided;

    boolean helloDone;
    boolean admitted;

    /** The code of the control frame that is half sent, or 0. */
    int begunControlFrame;

    private final NegotiatedParams params;
    private final ByteArrayOutputStream controlFrameBody = new ByteArrayOutputStream();
    private boolean ended;
    private boolean finished;
    private boolean closed;
    private boolean mayHaveAbandoned;

    Referee(NegotiatedParams params) {
        this.params = params;
        in = new Direction(params.own().floors(), params.localQueues(), params.receiveStreams());
        out = new Direction(params.peer().floors(), params.peerQueues(), params.sendStreams());
        streams = new Stream[params.receiveStreams()];
        Arrays.setAll(streams, i -> new Stream());
        announced = new Announced[params.sendStreams()];
        Arrays.setAll(announced, i -> new Announced());
    }

    /** What the peer's memory holds. */
    static byte[] memoryAt(long address, int length) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) (address | 1));
        return bytes;
    }

    private static byte[] payloadOf(ByteBuffer frame) {
        byte[] payload = new byte[frame.limit() - HEADER_BYTES];
        frame.get(HEADER_BYTES, payload);
        return payload;
    }

    private static ByteBuffer wrap(byte[] payload) {
        return ByteBuffer.wrap(payload).order(ByteOrder.LITTLE_ENDIAN);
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
                        .allMatch(window -> window.left() <= params.depths().receiveWindow())
                && allowsLongFromSession(frame);
    }

    private boolean allowsLongFromSession(ByteBuffer frame) {
        Announced own = announced[Byte.toUnsignedInt(frame.get(STREAM_OFFSET))];
        Announced peers = streams[Byte.toUnsignedInt(frame.get(GRANT_STREAM_OFFSET))].announced;
        int argument = frame.getInt(ARGUMENT_OFFSET);
        byte[] payload = payloadOf(frame);
        return switch (frame.get(TYPE_OFFSET)) {
            case TYPE_ANNOUNCE -> own.allowsAnnouncements(wrap(payload), params.maxMessageBytes(), new ArrayDeque<>());
            case TYPE_FRAGMENT -> own.allowsFragment(argument, payload);
            case TYPE_DISPOSITION -> peers.allowsDisposition(argument, wrap(payload));
            default -> true;
        };
    }

    /** After it has returned false, only {@link #streams} has a meaning. */
    boolean allowsToSession(ByteBuffer frame, int queue) {
        isUndecided = false;
        if (!hasCredit(frame, queue, in, out)) {
            return false;
        }
        Stream stream = streams[Byte.toUnsignedInt(frame.get(STREAM_OFFSET))];
        int argument = frame.getInt(ARGUMENT_OFFSET);
        byte[] payload = payloadOf(frame);
        return switch (frame.get(TYPE_OFFSET)) {
            case TYPE_MESSAGES -> admitted && !ended && allowsMessages(stream, payload);
            case TYPE_FRAGMENT -> admitted && !ended && stream.announced.allowsFragment(argument, payload);
            case TYPE_ANNOUNCE ->
                admitted
                        && !ended
                        && stream.announced.allowsAnnouncements(
                                wrap(payload), params.maxMessageBytes(), stream.messages);
            case TYPE_DISPOSITION ->
                allowsDisposition(announced[Byte.toUnsignedInt(frame.get(GRANT_STREAM_OFFSET))], argument, payload);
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
                    case TYPE_MESSAGES -> along.windows[stream].spend(1);
                    case TYPE_ANNOUNCE, TYPE_FRAGMENT, TYPE_DISPOSITION -> true;
                    case TYPE_UPDATE ->
                        along.queue(stream).spend((flags & FLAG_RETURNS_CREDITS) == 0 ? 0 : counts & 0xFFFF)
                                && along.windows[stream].spend((flags & FLAG_RETURNS_WINDOW) == 0 ? 0 : counts >>> 16);
                    default -> type == TYPE_CONTROL;
                };
    }

    private boolean allowsMessages(Stream stream, byte[] payload) {
        ByteBuffer rest = wrap(payload);
        while (rest.remaining() >= Integer.BYTES) {
            long length = Integer.toUnsignedLong(rest.getInt());
            if (length > Math.min(rest.remaining(), params.maxMessageBytes())) {
                return false;
            }
            Message message = new Message(-1, (int) length, 0);
            message.bytes.write(payload, rest.position(), message.length);
            rest.position(rest.position() + message.length);
            stream.messages.add(message);
        }
        return !rest.hasRemaining();
    }

    /** A session that has given up its messages ignores what is said about them. */
    private boolean allowsDisposition(Announced own, int released, byte[] payload) {
        boolean sound = own.allowsDisposition(released, wrap(payload));
        isUndecided = sound ? own.all.isEmpty() : mayHaveAbandoned;
        return sound;
    }

    /** The session may have released messages, and lack the credit to say so. */
    private boolean hadLastCall;

    private boolean allowsCleanEnd() {
        boolean noneArrives = Arrays.stream(streams).allMatch(stream -> stream.announced.fetched.isEmpty());
        isUndecided = noneArrives && Arrays.stream(streams).anyMatch(stream -> stream.announced.unreleased() > 0);
        return noneArrives;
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
            case END -> admitted && !ended && (controlFrameBody.size() > 0 || allowsCleanEnd());
            case SHUTDOWN, PROGRESS -> admitted && controlFrameBody.size() == 1;
            case CLOSE -> !closed;
            case TLS, REVOKE, REVOKED -> false;
            case LAST_CALL ->
                params.client()
                        && params.hasCarriers()
                        && admitted
                        && !ended
                        && !hadLastCall
                        && controlFrameBody.size() == Long.BYTES;
        };
        finished |= controlFrame == ControlFrame.END && controlFrameBody.size() == 0;
        mayHaveAbandoned |= controlFrame == ControlFrame.CLOSE
                || (controlFrame == ControlFrame.SHUTDOWN
                        && inTurn
                        && (controlFrameBody.toByteArray()[0] & ControlFrame.FLAG_NOT_READING) != 0);
        controlFrameBody.reset();
        helloDone |= controlFrame == ControlFrame.HELLO;
        admitted |= controlFrame == ControlFrame.WELCOME;
        closed |= controlFrame == ControlFrame.CLOSE;
        hadLastCall |= controlFrame == ControlFrame.LAST_CALL;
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
