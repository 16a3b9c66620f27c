package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.STREAM_OFFSET;
import static io.verbflux.core.internal.stream.FuzzedFrames.isRare;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.buffer.Arena;
import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.Buffer;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A real session between a peer and an application that both follow a fuzzer's input.
 *
 * <p>It must take just the frames that the {@link Referee} allows and send no others, deliver their messages whole and
 * in order, hold no more than it has reserved, come to rest, and give everything back.
 */
final class FuzzedSession extends Rig implements Puller {
    static final int MAX_MESSAGE_BYTES = 1 << 16;

    private static final int MAX_WAKES_PER_ACTION = 20_000;
    private static final int LONGEST_SENT_BYTES = 16 << 10;
    private static final int FRAME_OFFSET = 64;
    private static final Pattern STEERING = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

    private final FuzzedDataProvider input;
    private final NegotiatedParams params;
    private final long budgetBytes;
    private final List<Inbox> inboxes;
    private final Referee referee;
    private final FuzzedFrames frames;
    private final List<Reader> readers;
    private final UnsafeBuffer memory;
    private final ArenaPool pullArenas;
    private final ArrayDeque<Runnable> pulls = new ArrayDeque<>();
    private boolean hasRoom = true;
    private boolean violated;
    private int wakes;

    private FuzzedSession(FuzzedDataProvider input, NegotiatedParams params, long budgetBytes, List<Inbox> inboxes) {
        super(
                params,
                new BufferBudget(budgetBytes),
                new BufferPool(FrameDescriptor.BUFFER_BYTES - FrameDescriptor.HEADER_BYTES, new BufferBudget(16 << 20)),
                inboxes);
        this.input = input;
        this.params = params;
        this.budgetBytes = budgetBytes;
        this.inboxes = inboxes;
        pullArenas = ArenaPool.forPulling(
                (bytes, done) -> done.accept(new Arena(new UnsafeBuffer(new byte[bytes]), 1, () -> {})), budget);
        referee = new Referee(params);
        frames = new FuzzedFrames(input, params, referee);
        readers = IntStream.range(0, params.receiveStreams())
                .mapToObj(Reader::new)
                .toList();
        memory = new UnsafeBuffer(new byte[2 * FRAME_OFFSET + params.bufferBytes()]);
    }

    /** The smaller budget has room for one longest message, so streams wait for each other. */
    static void run(FuzzedDataProvider input, NegotiatedParams params, int maxActions) {
        List<Inbox> inboxes = IntStream.range(0, params.ownInboxes())
                .mapToObj(stream -> new Inbox("inbox", Runnable::run))
                .toList();
        int smallerBytes = (params.receiveStreams() <= 3 ? 2 : 4) * MAX_MESSAGE_BYTES;
        new FuzzedSession(input, params, input.consumeBoolean() ? smallerBytes : 16 << 20, inboxes).run(maxActions);
    }

    static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }

    static void checkPrintable(String text) {
        check(!STEERING.matcher(text).find(), "a peer's text could forge a log line");
    }

    private static RuntimeException reason() {
        return new ConnectionLostException("ended by the fuzzer");
    }

    private void run(int maxActions) {
        check(budget.tryReserveStreams(params.receiveStreams()), "the budget lacks the floors");
        readers.forEach(reader -> reader.source.attach(reader));
        if (params.client()) {
            session.hello(new byte[input.consumeInt(0, 3) * 200]);
        }
        for (int i = 0; i < maxActions && input.remainingBytes() > 0 && !violated; i++) {
            wakes = 0;
            act();
            checkMemory();
        }
        finish();
    }

    private void act() {
        int choice = input.consumeInt(0, 31);
        if (choice < 4 && !pulls.isEmpty()) {
            pulls.remove().run();
        } else if (choice < 20) {
            receiveNext();
        } else if (choice < 24) {
            input.pickValue(readers).request(1 + input.consumeInt(0, 3) * input.consumeInt(0, 15));
        } else if (choice < 27) {
            int length = Math.min(params.maxMessageBytes(), input.consumeInt(0, 255) << (2 * input.consumeInt(0, 3)));
            if (referee.admitted) {
                session.sendStream(input.consumeInt(0, params.sendStreams() - 1))
                        .trySend(new byte[length], Codecs.bytes());
            }
        } else if (choice == 27) {
            session.sendShortAnswer();
        } else if (choice == 28) {
            hasRoom = input.consumeInt(0, 3) != 3;
        } else if (choice < 31) {
            session.checkIdle();
            session.checkMidMessage();
            session.checkHeldOutput();
        } else if (input.consumeBoolean()) {
            var unused = session.ending().completeSending();
        } else if (input.consumeBoolean()) {
            closeGracefully();
        } else {
            close();
        }
        wake();
        if (input.consumeInt(0, 3) != 3) {
            settle();
        }
    }

    private void receiveNext() {
        ByteBuffer frame = frames.next(input.consumeInt(0, params.receiveStreams() - 1));
        if (frame == null) {
            return;
        }
        int stream = Math.min(Byte.toUnsignedInt(frame.get(STREAM_OFFSET)), params.receiveStreams() - 1);
        int queue = isRare(input) ? input.consumeInt(0, params.localQueues() - 1) : referee.in.queueIndex(stream);
        memory.putBytes(FRAME_OFFSET, frame, 0, frame.limit());
        int earlierMessages = referee.streams[stream].messages.size();
        boolean allowed = referee.allowsToSession(frame, queue);
        readers.get(stream).optionalMessages = allowed ? 0 : referee.streams[stream].messages.size() - earlierMessages;
        try {
            session.onFrame(memory, FRAME_OFFSET, frame.limit(), queue);
            check(allowed || referee.isUndecided, "a frame is taken that breaks the rules");
        } catch (ProtocolViolation violation) {
            if (allowed && !referee.isUndecided) {
                throw new AssertionError("a sound frame is refused", violation);
            }
            checkPrintable(violation.getMessage());
            violated = true;
        }
        // The buffer is posted again, so whatever still points into it reads rubbish.
        Arrays.fill(memory.byteArray(), (byte) 0xEE);
    }

    private void close() {
        readers.forEach(reader -> reader.mayDrop |= !(reader.source instanceof Inbox));
        session.ending().stop(FuzzedSession::reason);
        session.ending().close(FuzzedSession::reason, "failed");
    }

    /** Once it is admitted, a subscriber loses nothing by this. */
    private void closeGracefully() {
        readers.forEach(reader -> reader.mayDrop |= !referee.admitted && !(reader.source instanceof Inbox));
        session.ending().prepareClose(FuzzedSession::reason);
        session.ending().close(FuzzedSession::reason, null);
        if (input.consumeBoolean()) {
            session.ending().endGrace(FuzzedSession::reason);
            session.ending().endPeersGrace();
        } else {
            session.ending().askForProgress();
        }
    }

    private void checkMemory() {
        long heldBytes = 0;
        for (Reader reader : readers) {
            heldBytes += reader.mayDrop ? 0 : reader.stream.heldBytes();
        }
        check(
                violated || referee.hasEnded() || heldBytes <= budget.receivingBytes(),
                "more bytes wait than are reserved");
        // A share that is smaller than a message takes one at a time, and each stream may send one and have a turn.
        long overshootBytes = Math.max(0, MAX_MESSAGE_BYTES - budget.arriving().capacityBytes())
                + Math.max(0, MAX_MESSAGE_BYTES - budget.reserve().capacityBytes());
        SendBudget sending = budget.sending();
        check(
                budget.reservedBytes() - sending.heldBytes() <= budgetBytes - sending.shareBytes() + overshootBytes,
                "more bytes are reserved than the budget has");
        check(
                sending.heldBytes() <= sending.shareBytes() + params.sendStreams() * 3L * LONGEST_SENT_BYTES,
                "more waits to be sent than the budget allows");
    }

    private void finish() {
        wakes = 0;
        hasRoom = false;
        session.ending().finish(FuzzedSession::reason);
        session.closeReceiveQueues();
        inboxes.forEach(Inbox::close);
        readers.forEach(reader -> reader.request(Integer.MAX_VALUE));
        settle();
        for (Reader reader : readers) {
            check(reader.hasEnded, "a subscriber is never told of the end");
            Queue<Referee.Message> left = reader.stream.messages;
            check(
                    reader.mayDrop
                            || left.size() <= reader.optionalMessages
                            || left.element().mayBeDropped(),
                    "a message is lost");
        }
        check(!session.holdsMessages(), "messages stay behind");
        pullArenas.close();
        session.leaveBudget();
        budget.releaseStreams(params.receiveStreams());
        check(budget.reservedBytes() == 0 && creditPool.lent() == 0, "memory or credits stay lent");
    }

    @Override
    public Puller puller() {
        return params.pulls() ? this : null;
    }

    @Override
    public Buffer tryPull(long address, int rkey, int length) {
        Buffer target = pullArenas.tryTake(length);
        if (target == null) {
            pullArenas.growFor(length);
            return null;
        }
        target.memory.setMemory(0, length, (byte) 0);
        pulls.add(() -> target.append(new UnsafeBuffer(Referee.memoryAt(address, length)), 0, length));
        return target;
    }

    /** It goes with its arena. */
    @Override
    public void abandon(Buffer target) {
        check(violated || referee.hasEnded() || !hasRoom, "a pull is abandoned before the end");
    }

    @Override
    public void wake() {
        check(++wakes < MAX_WAKES_PER_ACTION, "the session never comes to rest");
        super.wake();
    }

    @Override
    public boolean hasRoom() {
        return hasRoom;
    }

    @Override
    public void post(int queue, int lengthBytes) {
        check(
                hasRoom && lengthBytes >= FrameDescriptor.HEADER_BYTES && lengthBytes <= params.bufferBytes(),
                "a frame is sent without room, or has a wrong length");
        super.post(queue, lengthBytes);
        ByteBuffer frame = ByteBuffer.wrap(sent.remove()).order(ByteOrder.LITTLE_ENDIAN);
        check(violated || referee.allowsFromSession(frame, queue), "a frame is sent that breaks the rules");
    }

    @Override
    public void onHello(byte[] token) {
        execute(() -> referee.admitted = session.welcome(new InboxTable(List.of())));
    }

    @Override
    public void onWelcome(InboxTable inboxTable) {
        check(inboxTable.entries().size() == params.peer().inboxes(), "the inboxes are not those announced");
    }

    @Override
    public void onPeerClose(String failure) {
        checkPrintable(String.valueOf(failure));
    }

    @Override
    public void onUndecodable(Throwable cause) {
        execute(this::close);
    }

    /** A stream's subscriber. On an inbox, its decoder rejects one length. */
    private final class Reader implements MessageSink {
        private static final int UNDECODABLE_BYTES = 77;

        private final Referee.Stream stream;
        private final MessageSource source;
        private long demand;
        private boolean mayDrop;
        private boolean hasEnded;

        /** Those that came before the fault in a faulty frame. */
        private int optionalMessages;

        Reader(int index) {
            stream = referee.streams[index];
            if (index > inboxes.size()) {
                source = session.transportStreams()
                        .get(index - inboxes.size() - 1)
                        .input();
            } else {
                source = index == 0 ? session.messages() : inboxes.get(index - 1);
            }
        }

        void request(int count) {
            demand += count;
            source.onDemand();
        }

        @Override
        public boolean isActive() {
            return !hasEnded;
        }

        @Override
        public boolean hasDemand() {
            return demand > 0;
        }

        @Override
        public Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            check(demand-- > 0 && !hasEnded, "a message comes without demand, or after the end");
            Referee.Message next = stream.messages.poll();
            check(
                    next != null && next.matches(Codecs.bytes().decode(in, offset, length)),
                    "a message is not the next one sent");
            if (length == UNDECODABLE_BYTES && source instanceof Inbox) {
                mayDrop = true;
                return new IllegalArgumentException("undecodable");
            }
            return null;
        }

        @Override
        public void onEnd(Throwable failure) {
            check(!hasEnded, "a subscriber is told of the end twice");
            check(failure == null || failure instanceof ConnectionLostException, "an undocumented error");
            check(
                    failure != null
                            || violated
                            || source instanceof Inbox
                            || (referee.hasFinished() && stream.messages.isEmpty()),
                    "a stream completes that was cut");
            checkPrintable(String.valueOf(failure));
            hasEnded = true;
        }
    }
}
