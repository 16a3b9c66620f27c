package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_CONTINUED;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_CREDITS;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_WINDOW;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ACK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ANNOUNCE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_CONTROL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_DISPOSITION;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_UPDATE;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collections;

/** Makes a peer's frames from a fuzzer's input. Most are sound, or no connection would live long enough to get far. */
final class FuzzedFrames {
    private final FuzzedDataProvider input;
    private final NegotiatedParams params;
    private final Referee referee;
    private byte filler;

    FuzzedFrames(FuzzedDataProvider input, NegotiatedParams params, Referee referee) {
        this.input = input;
        this.params = params;
        this.referee = referee;
    }

    /** Past the input's end, never. */
    static boolean isRare(FuzzedDataProvider input) {
        return input.consumeInt(0, 31) == 13;
    }

    /** The next frame for the stream, or null if the peer waits for credit or for its turn. */
    ByteBuffer next(int stream) {
        boolean reckless = isRare(input);
        boolean maySend = referee.admitted && !referee.hasEnded();
        Referee.Announced announced = referee.streams[stream].announced;
        int choice = input.consumeInt(0, 15);
        ByteBuffer frame;
        if (choice == 14 || referee.in.queue(stream).left() == 0) {
            frame = ack(reckless);
        } else if (choice == 15 || referee.begunControlFrame != 0 || !(referee.admitted || referee.helloDone)) {
            frame = referee.in.queue(0).left() > 0 ? controlFrame(reckless) : null;
        } else if (choice == 11) {
            frame = disposition(stream, reckless);
        } else if (choice >= 12 || !(maySend || reckless)) {
            frame = update(stream);
        } else if (choice >= 8) {
            frame = announced.unreleased() < Referee.MAX_UNRELEASED || reckless ? announcements(stream) : null;
        } else if (choice < 6 && (reckless || !announced.fetched.isEmpty())) {
            frame = fragment(stream);
        } else {
            frame = referee.in.windows[stream].left() > 0 || reckless ? messages(stream) : update(stream);
        }
        if (frame == null && reckless) {
            frame = update(stream);
        }
        return frame != null && isRare(input) ? damage(frame) : frame;
    }

    private ByteBuffer damage(ByteBuffer frame) {
        for (int changes = input.consumeInt(0, 4); changes > 0; changes--) {
            int end = input.consumeBoolean() ? frame.limit() : Math.min(frame.limit(), HEADER_BYTES + Long.BYTES);
            frame.put(input.consumeInt(TYPE_OFFSET, end - 1), input.consumeByte());
        }
        return input.consumeBoolean() ? frame.limit(input.consumeInt(HEADER_BYTES, frame.capacity())) : frame;
    }

    private ByteBuffer header(int type, int flags, int stream, int grantStream, int argument) {
        int creditGrowth = Math.max(type == TYPE_ACK ? 1 : 0, growth());
        return ByteBuffer.allocate(params.bufferBytes())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(params.own().connectionId())
                .putInt(type | flags << 8 | stream << 16 | grantStream << 24)
                .putInt(referee.out.queue(grantStream).limit + creditGrowth)
                .putInt(referee.out.windows[grantStream].limit + growth())
                .putInt(referee.in.queue(stream).limit - (isRare(input) ? 1 : 0))
                .putInt(argument);
    }

    private int growth() {
        int choice = input.consumeInt(0, 255);
        return choice == 200 ? 0xFFFF - input.consumeInt(0, 15) : choice % 3;
    }

    private int anySendStream() {
        return input.consumeInt(0, params.sendStreams() - 1);
    }

    private int length(int max) {
        return input.consumeBoolean() ? max : input.consumeInt(0, Math.min(max, 255));
    }

    /** No two parts are alike, so one that is repeated or out of order shows. */
    private ByteBuffer fill(ByteBuffer frame, int bytes) {
        int start = frame.arrayOffset() + frame.position();
        Arrays.fill(frame.array(), start, start + bytes, ++filler);
        return frame.position(frame.position() + bytes);
    }

    private ByteBuffer messages(int stream) {
        ByteBuffer frame = header(TYPE_MESSAGES, input.consumeInt(0, 3), stream, anySendStream(), 0);
        for (int count = input.consumeInt(1, 4); count > 0 && frame.remaining() >= LENGTH_PREFIX_BYTES; count--) {
            int limit = params.maxMessageBytes() + (isRare(input) ? 1 : 0);
            int length = length(Math.min(frame.remaining() - LENGTH_PREFIX_BYTES, limit));
            fill(frame.putInt(length), length);
        }
        return frame.flip();
    }

    private ByteBuffer announcements(int stream) {
        ByteBuffer frame = header(TYPE_ANNOUNCE, input.consumeInt(0, 3), stream, anySendStream(), 0);
        int room = Referee.MAX_UNRELEASED - referee.streams[stream].announced.unreleased() + (isRare(input) ? 1 : 0);
        for (int count = Math.min(room, 1 + input.consumeInt(0, 3) * input.consumeInt(0, 4)); count > 0; count--) {
            int wanted = input.consumeInt(1, 256) << (2 * input.consumeInt(0, 4));
            frame.putInt(Math.min(wanted, params.maxMessageBytes()) + (isRare(input) ? 1 : 0))
                    .putInt(1)
                    .putLong(input.consumeBoolean() ? 2L * ++filler : 0);
        }
        return frame.flip();
    }

    private ByteBuffer fragment(int stream) {
        Referee.Message message = referee.streams[stream].announced.fetched.peek();
        ByteBuffer frame = header(
                TYPE_FRAGMENT, input.consumeInt(0, 3), stream, anySendStream(), message == null ? 0 : message.number);
        int limit = (message == null ? 0 : message.missingBytes()) + (isRare(input) ? 1 : 0);
        return fill(frame, Math.max(1, length(Math.min(frame.remaining(), limit))))
                .flip();
    }

    private ByteBuffer disposition(int stream, boolean reckless) {
        int grantStream = anySendStream();
        Referee.Announced announced = referee.announced[grantStream];
        if (announced.all.isEmpty() && !reckless) {
            return null;
        }
        int firstFetched = announced.fetched.stream()
                .mapToInt(message -> message.number)
                .min()
                .orElse(announced.all.size());
        int released = input.consumeInt(announced.released, firstFetched) + (reckless ? 1 : 0);
        ByteBuffer frame = header(TYPE_DISPOSITION, input.consumeInt(0, 3), stream, grantStream, released);
        for (int number = released; number < announced.all.size(); number++) {
            if (input.consumeBoolean() && (reckless || !announced.fetched.contains(announced.all.get(number)))) {
                frame.putInt(number);
            }
        }
        return frame.flip();
    }

    private ByteBuffer update(int stream) {
        int queue = input.consumeInt(0, Math.max(0, referee.in.queue(stream).left() - 1));
        int window = input.consumeInt(0, referee.in.windows[stream].left());
        int flags = input.consumeInt(0, 15) & (FLAG_RETURNS_CREDITS | FLAG_RETURNS_WINDOW);
        return header(TYPE_UPDATE, flags, stream, anySendStream(), window << 16 | queue)
                .flip();
    }

    private ByteBuffer ack(boolean reckless) {
        int grantStream = anySendStream();
        return referee.out.queue(grantStream).hasUnechoedAck && !reckless
                ? null
                : header(TYPE_ACK, 0, 0, grantStream, 0).flip();
    }

    private ByteBuffer controlFrame(boolean reckless) {
        ControlFrame controlFrame;
        if (reckless) {
            controlFrame = input.pickValue(ControlFrame.values());
        } else if (referee.begunControlFrame != 0) {
            controlFrame = ControlFrame.of(referee.begunControlFrame);
        } else if (!referee.admitted && !referee.helloDone) {
            controlFrame = params.client() ? ControlFrame.WELCOME : ControlFrame.HELLO;
        } else {
            controlFrame = input.pickValue(new ControlFrame[] {
                ControlFrame.END, ControlFrame.CLOSE, ControlFrame.SHUTDOWN, ControlFrame.PROGRESS
            });
        }
        boolean hasFlags = controlFrame == ControlFrame.SHUTDOWN || controlFrame == ControlFrame.PROGRESS;
        boolean continued = controlFrame != ControlFrame.END && !hasFlags && input.consumeInt(0, 3) == 3;
        ByteBuffer frame =
                header(TYPE_CONTROL, continued ? FLAG_CONTINUED : 0, 0, anySendStream(), controlFrame.code());
        if (input.consumeInt(0, 3) == 3) {
            frame.put(input.consumeBytes(input.consumeInt(0, 31)));
        } else if (controlFrame == ControlFrame.WELCOME) {
            InboxTable.Entry entry = new InboxTable.Entry("", 0);
            byte[] list = new InboxTable(Collections.nCopies(params.peer().inboxes(), entry)).encode();
            frame.put(list, 0, Math.min(list.length, frame.remaining()));
        } else if (hasFlags) {
            frame.put(input.consumeByte());
        } else if (controlFrame != ControlFrame.END) {
            fill(frame, length(frame.remaining()));
        }
        return frame.flip();
    }
}
