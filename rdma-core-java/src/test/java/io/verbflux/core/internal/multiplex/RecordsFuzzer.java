package io.verbflux.core.internal.multiplex;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.verbflux.core.Codecs;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.Carriers;
import io.verbflux.core.internal.stream.MessageSink;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.agrona.DirectBuffer;

/**
 * A Jazzer target: records from a peer whose session is sound, and which may stop reading either carrier. Zeros are the
 * sound choices.
 */
public final class RecordsFuzzer {
    private static final int MAX_ACTIONS = 400;
    private static final int MAX_STREAMS = RecordDescriptor.INITIAL_STREAM_LIMIT;
    private static final int HIGH_WATER_BYTES = 8 << 10;
    private static final int LARGE_BYTES = 70_000;
    private static final int MAX_OWN_STREAMS = 8;

    /** Each carrier's high water and a few messages beyond, and a last record of each stream. */
    private static final int MAX_HELD_BYTES = 2 * HIGH_WATER_BYTES + 4 * LARGE_BYTES;

    private final IntUnaryOperator choices;
    private final End end;
    private final Multiplexer multiplexer;
    private final List<User> users = new ArrayList<>();
    private final boolean[] isDeaf = new boolean[Carriers.COUNT];
    private long nextId;
    private long limit = RecordDescriptor.INITIAL_STREAM_LIMIT;
    private int ownStreams;

    int messages;
    boolean wasViolated;

    /** {@code choices} returns a number from 0 to its argument. */
    RecordsFuzzer(IntUnaryOperator choices) {
        this.choices = choices;
        End client = End.connect(FrameDescriptor.BUFFER_BYTES, End.MAX_MESSAGE_BYTES);
        boolean isClient = choose(1) == 1;
        end = isClient ? client : client.peer;
        nextId = isClient ? 2 : 1;
        multiplexer = end.multiplex(MAX_STREAMS, this::accept, () -> {});
        for (int i = 0; i < Carriers.COUNT; i++) {
            end.carrier(i).setHighWater(HIGH_WATER_BYTES);
            end.peer.session.carriers().streams().get(i).input().attach(new Drain(i));
        }
    }

    public static void fuzzerTestOneInput(FuzzedDataProvider input) {
        new RecordsFuzzer(most -> input.consumeInt(0, most)).run();
    }

    private int choose(int most) {
        return choices.applyAsInt(most);
    }

    private static void check(boolean holds, String fault) {
        if (!holds) {
            throw new AssertionError(fault);
        }
    }

    void run() {
        try {
            for (int i = 0; i < MAX_ACTIONS; i++) {
                act();
                end.settle();
                check(multiplexer.openStreams() <= MAX_STREAMS + MAX_OWN_STREAMS, "too many streams are open");
                check(multiplexer.queuedStreams() <= 3 * multiplexer.openStreams(), "closed streams are kept");
                check(end.heldBytes() <= MAX_HELD_BYTES, "the carriers hold too much");
            }
        } catch (ProtocolViolation e) {
            wasViolated = true;
        }
        // As on a real connection, the session gets no more frames, and is still pumped.
        end.onLoop(() -> {
            if (wasViolated) {
                end.session.pump();
            }
            end.session.ending().finish(End::reason);
            for (int pumps = 0; pumps == 0 || end.session.holdsMessages(); pumps++) {
                check(pumps < 1000, "records outlive the connection");
                end.session.pump();
            }
        });
        check(multiplexer.openStreams() + multiplexer.queuedStreams() == 0, "streams outlive the connection");
        check(end.heldBytes() == 0, "memory outlives the connection");
    }

    private void act() {
        User user = users.isEmpty() ? null : users.get(users.size() - 1 - choose(Math.min(users.size() - 1, 9)));
        long id = user == null ? 0 : user.stream.id();
        switch (user == null ? 0 : choose(13)) {
            case 0, 1 -> {
                send(0, nextId, RecordDescriptor.OPEN | RecordDescriptor.REQUEST | RecordDescriptor.MESSAGE, 1, 8);
                nextId += 2;
            }
            case 2 -> send(0, id, RecordDescriptor.REQUEST, choose(9) == 9 ? Long.MAX_VALUE : 1, 0);
            case 3 -> send(choose(1), id, user.hasEnded ? RecordDescriptor.RESET : RecordDescriptor.MESSAGE, 0, 8);
            case 4 -> send(0, id, user.hasEnded ? RecordDescriptor.RESET : RecordDescriptor.FAILED, 0, 3);
            case 5, 6 -> send(0, id, RecordDescriptor.RESET, 0, 0);
            case 7 -> send(choose(1), 0, RecordDescriptor.BARRIER, 0, 0);
            case 8 -> send(0, 0, RecordDescriptor.REQUEST, ++limit, 0);
            case 9 -> send(0, id, RecordDescriptor.ARRIVED, 1 + choose(20), 0);
            case 11 ->
                send(
                        0,
                        id,
                        user.hasEnded ? RecordDescriptor.RESET : RecordDescriptor.RUN,
                        0,
                        choose(9) == 9 ? choose(9) : 4);
            case 10 -> send(0, id, RecordDescriptor.CANCEL, 0, 0);
            case 12 -> send(0, id, RecordDescriptor.FORECAST, choose(1) == 1 ? Long.MAX_VALUE : 1 + choose(20), 0);
            default -> actLocally(user);
        }
    }

    private void actLocally(User user) {
        switch (choose(19)) {
            case 0, 1, 2, 3 -> isDeaf[choose(1)] ^= true;
            case 4, 5, 6, 7 -> user.stream.reset(Party.REASON);
            case 18 -> end.close();
            case 19 -> end.peer.close();
            default -> end.onLoop(this::open);
        }
        end.peer.wake();
    }

    private void send(int carrier, long id, int flags, long count, int bodyBytes) {
        int fault = choose(255) == 255 ? choose(5) : -1;
        int sentFlags = fault == 0 ? choose(255) : flags;
        long sentId = fault == 1 ? (long) choose(200) << choose(55) : id;
        int length = RecordDescriptor.headerBytes(sentFlags) + bodyBytes;
        length = fault == 2 ? choose(20) : fault == 3 ? choose(LARGE_BYTES) : length;
        ByteBuffer header = ByteBuffer.allocate(16)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(RecordDescriptor.header(sentId, sentFlags))
                .putLong(fault == 4 ? (choose(4) - 2L) << choose(63) : count);
        end.peer
                .carrier(fault == 5 ? 1 - carrier : carrier)
                .append(Arrays.copyOf(header.array(), length), Codecs.bytes());
    }

    private void open() {
        User user = new User();
        if (ownStreams < MAX_OWN_STREAMS && multiplexer.mayOpen() && multiplexer.hasRoomToOpen(false)) {
            user.stream = multiplexer.tryOpen(user.message, Codecs.bytes(), false, 1, 0, false, user);
        }
        if (user.stream != null) {
            ownStreams++;
            users.add(user);
        }
    }

    private void accept(MultiplexedStream stream) {
        User user = new User();
        user.stream = stream;
        users.add(user);
        stream.listen(user);
        user.onWritable();
    }

    /** Writes all that it may, and asks for one message at a time. */
    private final class User implements StreamListener {
        final byte[] message = new byte[choose(15) == 15 ? LARGE_BYTES : choose(3000)];
        MultiplexedStream stream;
        boolean hasEnded;
        private int toWrite = 20;
        private boolean isOver;

        @Override
        public void onMessage(DirectBuffer in, int offset, int length) {
            check(!isOver && !hasEnded, "a message after the end");
            in.boundsCheck(offset, length);
            messages++;
            stream.request(1);
        }

        @Override
        public void onWritable() {
            check(!isOver, "a turn after the last event");
            while (toWrite > 0 && stream.hasCredit() && stream.tryAcquire(message.length)) {
                stream.takeCredit(1);
                stream.write(message, Codecs.bytes(), --toWrite == 0);
            }
        }

        @Override
        public void onCancel() {
            check(!isOver, "a cancel after the last event");
        }

        @Override
        public void onEnd(byte[] failure) {
            check(!isOver && !hasEnded, "a second end");
            hasEnded = true;
        }

        @Override
        public void onReset(byte[] reason) {
            check(!isOver && reason.length <= RecordDescriptor.MAX_REASON_BYTES, "a second last event, or a long one");
            isOver = true;
        }

        @Override
        public void onLost(Throwable cause) {
            check(!isOver, "a second last event");
            isOver = true;
        }
    }

    private final class Drain implements MessageSink {
        private final int carrier;

        Drain(int carrier) {
            this.carrier = carrier;
        }

        @Override
        public boolean isActive() {
            return true;
        }

        @Override
        public boolean hasDemand() {
            return !isDeaf[carrier];
        }

        @Override
        public Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            return null;
        }

        @Override
        public void onEnd(Throwable failure) {}
    }
}
