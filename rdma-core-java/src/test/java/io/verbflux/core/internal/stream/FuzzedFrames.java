package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_CONTINUED;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_LINK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_WINDOW;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.LENGTH_PREFIX_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ACK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_SIGNAL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_UPDATE;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.verbflux.core.internal.protocol.Directory;
import io.verbflux.core.internal.protocol.Signal;
import io.verbflux.core.internal.protocol.Terms;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collections;

/** Makes a peer's frames from a fuzzer's input. Most are sound, or no connection would live long enough to get far. */
final class FuzzedFrames {
    private final FuzzedDataProvider input;
    private final Terms terms;
    private final Referee referee;
    private byte filler;

    FuzzedFrames(FuzzedDataProvider input, Terms terms, Referee referee) {
        this.input = input;
        this.terms = terms;
        this.referee = referee;
    }

    /** Past the input's end, never. */
    static boolean isRare(FuzzedDataProvider input) {
        return input.consumeInt(0, 31) == 13;
    }

    /** The next frame for the lane, or null if the peer waits for credit or for its turn. */
    ByteBuffer next(int lane) {
        boolean reckless = isRare(input);
        boolean maySend = referee.admitted && !referee.hasEnded() && referee.in.windows[lane].left() > 0;
        int choice = input.consumeInt(0, 15);
        ByteBuffer frame;
        if (choice == 14 || referee.in.link(lane).left() == 0) {
            frame = ack(reckless);
        } else if (choice == 15 || referee.begunSignal != 0 || !(referee.admitted || referee.greeted)) {
            frame = referee.in.link(0).left() > 0 ? signal(reckless) : null;
        } else if (choice >= 12 || !(maySend || reckless)) {
            frame = update(lane);
        } else if (choice >= 8 || referee.lanes[lane].missingBytes != 0) {
            frame = fragment(lane);
        } else {
            frame = messages(lane);
        }
        if (frame == null && reckless) {
            frame = update(lane);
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

    private ByteBuffer header(int type, int flags, int lane, int grantLane, int argument) {
        int linkGrowth = Math.max(type == TYPE_ACK ? 1 : 0, growth());
        return ByteBuffer.allocate(terms.bufferBytes())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(terms.own().token())
                .putInt(type | flags << 8 | lane << 16 | grantLane << 24)
                .putInt(referee.out.link(grantLane).limit + linkGrowth)
                .putInt(referee.out.windows[grantLane].limit + growth())
                .putInt(referee.in.link(lane).limit - (isRare(input) ? 1 : 0))
                .putInt(argument);
    }

    private int growth() {
        int choice = input.consumeInt(0, 255);
        return choice == 200 ? 0xFFFF - input.consumeInt(0, 15) : choice % 3;
    }

    private int anyOutLane() {
        return input.consumeInt(0, terms.outLanes() - 1);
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

    private ByteBuffer messages(int lane) {
        ByteBuffer frame = header(TYPE_MESSAGES, input.consumeInt(0, 3), lane, anyOutLane(), 0);
        for (int count = input.consumeInt(1, 4); count > 0 && frame.remaining() >= LENGTH_PREFIX_BYTES; count--) {
            int limit = terms.maxMessageBytes() + (isRare(input) ? 1 : 0);
            int length = length(Math.min(frame.remaining() - LENGTH_PREFIX_BYTES, limit));
            fill(frame.putInt(length), length);
        }
        return frame.flip();
    }

    private ByteBuffer fragment(int lane) {
        int missing = referee.lanes[lane].missingBytes;
        int announced = 0;
        if (missing == 0) {
            int wanted = input.consumeInt(1, 256) << (2 * input.consumeInt(0, 4));
            announced = Math.min(wanted, terms.maxMessageBytes()) + (isRare(input) ? 1 : 0);
        }
        ByteBuffer frame = header(TYPE_FRAGMENT, input.consumeInt(0, 3), lane, anyOutLane(), announced);
        int limit = missing + announced + (isRare(input) ? 1 : 0);
        return fill(frame, Math.max(1, length(Math.min(frame.remaining(), limit))))
                .flip();
    }

    private ByteBuffer update(int lane) {
        int link = input.consumeInt(0, Math.max(0, referee.in.link(lane).left() - 1));
        int window = input.consumeInt(0, referee.in.windows[lane].left());
        int flags = input.consumeInt(0, 15) & (FLAG_RETURNS_LINK | FLAG_RETURNS_WINDOW);
        return header(TYPE_UPDATE, flags, lane, anyOutLane(), window << 16 | link)
                .flip();
    }

    private ByteBuffer ack(boolean reckless) {
        int grantLane = anyOutLane();
        return referee.out.link(grantLane).hasUnechoedAck && !reckless
                ? null
                : header(TYPE_ACK, 0, 0, grantLane, 0).flip();
    }

    private ByteBuffer signal(boolean reckless) {
        Signal signal;
        if (reckless) {
            signal = input.pickValue(Signal.values());
        } else if (referee.begunSignal != 0) {
            signal = Signal.of(referee.begunSignal);
        } else if (!referee.admitted && !referee.greeted) {
            signal = terms.client() ? Signal.WELCOME : Signal.HELLO;
        } else {
            signal = input.pickValue(new Signal[] {Signal.END, Signal.CLOSE, Signal.SHUTDOWN, Signal.PROGRESS});
        }
        boolean hasFlags = signal == Signal.SHUTDOWN || signal == Signal.PROGRESS;
        boolean continued = signal != Signal.END && !hasFlags && input.consumeInt(0, 3) == 3;
        ByteBuffer frame = header(TYPE_SIGNAL, continued ? FLAG_CONTINUED : 0, 0, anyOutLane(), signal.code());
        if (input.consumeInt(0, 3) == 3) {
            frame.put(input.consumeBytes(input.consumeInt(0, 31)));
        } else if (signal == Signal.WELCOME) {
            Directory.Entry entry = new Directory.Entry("", 0);
            byte[] list = new Directory(Collections.nCopies(terms.peer().inboxes(), entry)).encode();
            frame.put(list, 0, Math.min(list.length, frame.remaining()));
        } else if (hasFlags) {
            frame.put(input.consumeByte());
        } else if (signal != Signal.END) {
            fill(frame, length(frame.remaining()));
        }
        return frame.flip();
    }
}
