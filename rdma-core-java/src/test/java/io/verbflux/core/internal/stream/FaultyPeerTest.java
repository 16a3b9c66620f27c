package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.CREDIT_LIMIT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.ECHO_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAGS_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_CONTINUED;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_CREDITS;
import static io.verbflux.core.internal.protocol.FrameDescriptor.FLAG_RETURNS_WINDOW;
import static io.verbflux.core.internal.protocol.FrameDescriptor.GRANT_STREAM_OFFSET;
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
import static io.verbflux.core.internal.stream.Rig.PAYLOAD_BYTES;
import static io.verbflux.core.internal.stream.Rig.frame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.protocol.AnnouncementDescriptor;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class FaultyPeerTest {
    private static final byte[] NOTHING = {};

    private final Rig rig = Rig.admittingServer();

    private static ByteBuffer message() {
        return messages(1, 0, 0, 0, 42);
    }

    private static ByteBuffer messages(int... payload) {
        ByteBuffer frame = frame(TYPE_MESSAGES, 0, new byte[payload.length]);
        for (int i = 0; i < payload.length; i++) {
            frame.put(frame.capacity() - payload.length + i, (byte) payload[i]);
        }
        return frame;
    }

    private static ByteBuffer announce(int... lengths) {
        UnsafeBuffer payload = new UnsafeBuffer(new byte[lengths.length * AnnouncementDescriptor.BYTES]);
        for (int i = 0; i < lengths.length; i++) {
            AnnouncementDescriptor.put(payload, i * AnnouncementDescriptor.BYTES, lengths[i], 0, 0);
        }
        return frame(TYPE_ANNOUNCE, 0, payload.byteArray());
    }

    /** None of them fits the window, so they wait for a subscriber. */
    private static ByteBuffer announceLongest(int count) {
        return announce(
                IntStream.generate(() -> Rig.MAX_MESSAGE_BYTES).limit(count).toArray());
    }

    private static ByteBuffer fragment(int number, int length) {
        return frame(TYPE_FRAGMENT, number, new byte[length]);
    }

    private static ByteBuffer disposition(int released, int... fetched) {
        ByteBuffer payload = ByteBuffer.allocate(fetched.length * Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        payload.asIntBuffer().put(fetched);
        return frame(TYPE_DISPOSITION, released, payload.array());
    }

    private static ByteBuffer controlFrame(ControlFrame controlFrame, int length) {
        return frame(TYPE_CONTROL, controlFrame.code(), new byte[length]);
    }

    private static ByteBuffer continued(ControlFrame controlFrame) {
        return controlFrame(controlFrame, PAYLOAD_BYTES).put(FLAGS_OFFSET, (byte) FLAG_CONTINUED);
    }

    private static ByteBuffer update(int flags, int counts) {
        return frame(TYPE_UPDATE, counts, NOTHING).put(FLAGS_OFFSET, (byte) flags);
    }

    private static ByteBuffer ack(int creditLimit) {
        return frame(TYPE_ACK, 0, NOTHING).putInt(CREDIT_LIMIT_OFFSET, creditLimit);
    }

    private static Arguments fault(String why, ByteBuffer... frames) {
        return arguments(why, List.of(frames));
    }

    static Stream<Arguments> faults() {
        return Stream.of(
                fault("beyond its window", message(), message(), message()),
                fault("beyond its window: it spent 3", update(FLAG_RETURNS_WINDOW, 3 << 16)),
                fault("beyond its receive credits: it spent 2", update(FLAG_RETURNS_CREDITS, 2)),
                fault("an ACK beyond", ack(2)),
                fault("an ACK beyond", ack(3), ack(4)),
                fault("changes its receive credits by -1", message().putInt(CREDIT_LIMIT_OFFSET, 1)),
                fault("changes its window by 99998", message().putInt(WINDOW_LIMIT_OFFSET, 100_000)),
                fault("a frame for stream 255", message().put(STREAM_OFFSET, (byte) -1)),
                fault("a grant for stream 1", message().put(GRANT_STREAM_OFFSET, (byte) 1)),
                fault("unknown type 8", frame(8, 0, NOTHING)),
                fault("a message of 2 bytes", messages(2, 0, 0, 0, 42)),
                fault("a message of -2 bytes", messages(-2, -1, -1, -1)),
                fault("with 3 left in its frame", messages(0, 0, 0, 0, 0, 0, 0)),
                fault("an announcement of 0 bytes", announce(0)),
                fault("an announcement of -1 bytes", announce(20, -1)),
                fault("an announcement of 1048577 bytes", announce(Rig.MAX_MESSAGE_BYTES + 1)),
                fault("announcements of 0 bytes", announce()),
                fault("announcements of 17 bytes", frame(TYPE_ANNOUNCE, 0, new byte[17])),
                fault(
                        "behind 32 that are not released",
                        announceLongest(14),
                        announceLongest(14),
                        announceLongest(4),
                        announceLongest(1)),
                fault("a message after its last", controlFrame(ControlFrame.END, 0), announce(20)),
                fault("that was not fetched", fragment(0, 10)),
                fault("that was not fetched", announceLongest(1), fragment(0, 10)),
                fault("that was not fetched", announce(20), fragment(0, 20), fragment(0, 1)),
                fault("or is not the next", announce(20, 20), fragment(1, 10)),
                fault("a fragment of 0 bytes", announce(20), fragment(0, 0)),
                fault("a fragment of 11 bytes", announce(20), fragment(0, 10), fragment(0, 11)),
                fault("in the middle of a message", announce(20), fragment(0, 10), controlFrame(ControlFrame.END, 0)),
                fault("in the middle of a message", announceLongest(1), controlFrame(ControlFrame.END, 0)),
                fault("has announced nothing", disposition(0)),
                fault("an END after another", controlFrame(ControlFrame.END, 0), controlFrame(ControlFrame.END, 0)),
                fault("a message after its last", controlFrame(ControlFrame.END, 0), message()),
                fault("a message after its last", controlFrame(ControlFrame.CLOSE, 0), message()),
                fault("a second CLOSE", controlFrame(ControlFrame.CLOSE, 0), controlFrame(ControlFrame.CLOSE, 0)),
                fault("HELLO out of turn", controlFrame(ControlFrame.HELLO, 0)),
                fault("WELCOME out of turn", controlFrame(ControlFrame.WELCOME, 0)),
                fault("unknown code 99", frame(TYPE_CONTROL, 99, NOTHING)),
                fault("REVOKE out of turn", controlFrame(ControlFrame.REVOKE, 7)),
                fault("PROGRESS of 2 bytes", controlFrame(ControlFrame.PROGRESS, 2)),
                fault("SHUTDOWN of 2 bytes", controlFrame(ControlFrame.SHUTDOWN, 2)),
                fault("SHUTDOWN out of turn", controlFrame(ControlFrame.SHUTDOWN, 0)),
                arguments("END of 1140 bytes", Collections.nCopies(5, continued(ControlFrame.END))),
                fault("inside another control frame", continued(ControlFrame.CLOSE), continued(ControlFrame.HELLO)),
                arguments("HELLO of 8208 bytes", Collections.nCopies(36, continued(ControlFrame.HELLO))),
                arguments("CLOSE of 1140 bytes", Collections.nCopies(5, continued(ControlFrame.CLOSE))));
    }

    /** Hands over the frame with an echo of all that the session has granted, and lets it answer. */
    private static void play(Rig rig, ByteBuffer frame) {
        for (byte[] answer : rig.sent) {
            frame.put(ECHO_OFFSET, answer, CREDIT_LIMIT_OFFSET, Integer.BYTES);
        }
        rig.receive(frame);
        rig.settle();
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("faults")
    void theFirstFaultyFrameIsAViolation(String why, List<ByteBuffer> frames) {
        frames.subList(0, frames.size() - 1).forEach(frame -> play(rig, frame));
        assertThatThrownBy(() -> play(rig, frames.get(frames.size() - 1)))
                .isInstanceOf(ProtocolViolation.class)
                .hasMessageContaining(why);
    }

    static Stream<Arguments> faultyDispositions() {
        return Stream.of(
                fault("releases 3 of 2", disposition(3)),
                fault("releases -1 of 1", disposition(1), disposition(0)),
                fault("a disposition of 3 bytes", frame(TYPE_DISPOSITION, 0, new byte[3])),
                fault("is not announced", disposition(0, 2)),
                fault("is not announced", disposition(0, -1)),
                fault("is not announced", disposition(1, 0)),
                fault("already on its way", disposition(0, 1, 1)),
                fault("already on its way", disposition(0, 0), disposition(0, 0)),
                fault("still fetching", disposition(0, 1), disposition(2)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("faultyDispositions")
    void theFirstFaultyDispositionOfTwoMessagesIsAViolation(String why, List<ByteBuffer> frames) {
        rig.session.sendStream(0).write(new byte[1000], Codecs.bytes());
        rig.session.sendStream(0).write(new byte[1000], Codecs.bytes());
        rig.settle();

        theFirstFaultyFrameIsAViolation(why, frames);
    }

    @Test
    void aFrameWithoutAReceiveCreditIsAViolation() {
        rig.receive(update(0, 0));
        rig.receive(update(0, 0));
        assertThatThrownBy(() -> rig.receive(update(0, 0))).hasMessageContaining("beyond its receive credits");
    }

    @Test
    void nothingButAHelloOrACloseComesBeforeAdmission() {
        assertThatThrownBy(() -> new Rig(false).receive(message())).hasMessageContaining("before admission");
        assertThatThrownBy(() -> new Rig(true).receive(controlFrame(ControlFrame.END, 0)))
                .hasMessageContaining("out of turn");
        assertThatThrownBy(() -> new Rig(true).receive(controlFrame(ControlFrame.HELLO, 0)))
                .hasMessageContaining("out of turn");
    }

    @Test
    void aPeerThatWithholdsItsEchoCannotKeepAReservationForEver() {
        rig.subscribe(new Collector(1));
        for (ByteBuffer frame : List.of(announceLongest(1), fragment(0, 10), fragment(0, 10), fragment(0, 10))) {
            rig.receive(frame);
            rig.settle();
        }
        assertThat(rig.budget.arriving().usedBytes()).isEqualTo(Rig.MAX_MESSAGE_BYTES);
        assertThat(Stream.generate(rig.session::checkMidMessage).limit(3)).containsExactly(0, 1, 2);
    }

    @Test
    void readsThatAFrozenPeersDeviceStillServesDoNotExcuseHalfAMessage() {
        Rig reader = new Rig(false) {
            private long readBytes;

            @Override
            public long transferProgress() {
                return ++readBytes;
            }
        };
        Rig.connect(new Rig(true), reader);
        reader.subscribe(new Collector(1));
        play(reader, announceLongest(1).putInt(CREDIT_LIMIT_OFFSET, 10));
        play(reader, fragment(0, 10).putInt(CREDIT_LIMIT_OFFSET, 10));

        assertThat(Stream.generate(reader.session::checkMidMessage).limit(3)).containsExactly(0, 1, 2);
    }

    @Test
    void aMessageThatWaitsForItsSubscriberIsNotBlamedOnThePeer() {
        play(rig, announceLongest(1));

        assertThat(Stream.generate(rig.session::checkMidMessage).limit(3)).containsOnly(0);
    }

    @Test
    void halfAMessageFromALostPeerNeedsNoDemandToBeDropped() {
        play(rig, message());
        play(rig, announce(1000));
        play(rig, fragment(0, 10));
        rig.session.ending().finish(() -> new ConnectionLostException("gone"));
        Collector collector = rig.subscribe(new Collector(1));
        rig.settle();
        assertThat(collector.messages).containsExactly(new byte[] {42});
        assertThat(collector.failure).hasMessage("gone");
        assertThat(rig.session.holdsMessages()).isFalse();
    }

    @Test
    void garbageEndsInAViolationAndLeaksNothing() {
        Random random = new Random(1);
        int accepted = 0;
        for (int round = 0; round < 20_000; round++) {
            Rig target = Rig.admittingServer();
            target.subscribe(new Collector(random.nextInt(4)));
            try {
                for (int i = 0; i < 50; i++, accepted++) {
                    play(target, garbage(random));
                    assertThat(target.budget.arriving().usedBytes()).isLessThanOrEqualTo(Rig.MAX_MESSAGE_BYTES);
                }
            } catch (ProtocolViolation expected) {
                assertThat(expected.getMessage()).isNotBlank();
            }
            target.session.ending().finish(() -> new ConnectionLostException("gone"));
            target.session.ending().discardInput(() -> new ConnectionLostException("gone"));
            target.settle();
            target.session.closeReceiveQueues();
            assertThat(target.budget.reservedBytes() + target.creditPool.lent()).isZero();
        }
        assertThat(accepted).as("frames that got past the checks").isGreaterThan(10_000);
    }

    /** Purely random bytes fail the first check, so most frames are sound ones with a few bytes changed. */
    private static ByteBuffer garbage(Random random) {
        ByteBuffer frame = switch (random.nextInt(8)) {
            case 0, 1 -> message();
            case 2 -> announce(1 + random.nextInt(30));
            case 3 -> random.nextInt(4) == 0 ? disposition(0) : fragment(0, 1 + random.nextInt(10));
            case 4 -> frame(TYPE_CONTROL, 1 + random.nextInt(ControlFrame.values().length), NOTHING);
            case 5 -> messages(new int[random.nextInt(PAYLOAD_BYTES + 1)]);
            default -> update(0, random.nextInt(2) << 16 | random.nextInt(2));
        };
        frame.put(FLAGS_OFFSET, (byte) random.nextInt());
        if (random.nextInt(50) == 0) {
            byte[] noise = new byte[frame.capacity()];
            random.nextBytes(noise);
            frame.put(0, noise);
        }
        while (random.nextInt(4) == 0) {
            frame.put(TYPE_OFFSET + random.nextInt(frame.capacity() - TYPE_OFFSET), (byte) random.nextInt());
        }
        return frame;
    }
}
