package io.verbflux.core.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.core.Codecs;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.protocol.AnnouncementDescriptor;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

/** A conversation in wire version 2. Changing its bytes needs a new version. */
class RecordedFramesTest {
    private static final String TO_SERVER = "5e00000000000000";
    private static final String TO_CLIENT = "c100000000000000";

    // Type, flags, stream and grant stream; credit limit; window limit; echo; argument; payload.
    private static final String HELLO = TO_SERVER + " 03000000 02000000 02000000 02000000 01000000 6869";
    private static final String WELCOME = TO_CLIENT + " 03000000 03000000 02000000 02000000 02000000";
    private static final String MESSAGES =
            TO_SERVER + " 01000000 03000000 02000000 03000000 00000000 01000000 61 00000000";
    private static final String FIRST_ACK = TO_CLIENT + " 05000000 04000000 03000000 03000000 00000000";
    private static final String ANNOUNCE =
            TO_SERVER + " 06000000 03000000 02000000 04000000 00000000 e6000000 00000000 0000000000000000";
    private static final String FETCH = TO_CLIENT + " 07000000 05000000 03000000 03000000 00000000 00000000";
    private static final String FIRST_PART =
            TO_SERVER + " 02010000 04000000 02000000 05000000 00000000 " + "78".repeat(228);
    private static final String LAST_PART = TO_SERVER + " 02010000 04000000 02000000 05000000 00000000 7878";
    private static final String RELEASE = TO_CLIENT + " 07000000 05000000 03000000 04000000 01000000";
    private static final String MORE_CREDITS = TO_CLIENT + " 05000000 0f000000 03000000 04000000 00000000";
    private static final String SECOND_ACK = TO_SERVER + " 05000000 05000000 02000000 0f000000 00000000";
    private static final String GIVE_BACK = TO_SERVER + " 04040000 05000000 02000000 0f000000 07000000";
    private static final String END = TO_SERVER + " 03000000 05000000 02000000 0f000000 03000000";
    private static final String CLOSE = TO_SERVER + " 03000000 05000000 02000000 0f000000 04000000 6e6f";

    private static final String FIRST_OF_HELLO =
            TO_SERVER + " 03100000 02000000 02000000 02000000 01000000 " + "78".repeat(228);
    private static final String LAST_OF_HELLO = TO_SERVER + " 03000000 02000000 02000000 02000000 01000000 7878";
    private static final String WELCOME_TO_INBOX = WELCOME + " 00000000 01 69";
    private static final String FOR_INBOX = TO_SERVER + " 01000100 03000000 02000000 03000000 00000000 01000000 61";

    private final Rig client = new Rig(true);
    private final Rig server = new Rig(false);

    private static byte[] bytes(String frame) {
        return HexFormat.of().parseHex(frame.replace(" ", ""));
    }

    private static void pass(Rig from, Rig to, String... recorded) {
        from.settle();
        for (String frame : recorded) {
            assertThat(from.sent.remove()).inHexadecimal().isEqualTo(bytes(frame));
            to.receive(ByteBuffer.wrap(bytes(frame)));
        }
        assertThat(from.sent).isEmpty();
    }

    @Test
    void bothEndsWriteAndReadTheRecordedFrames() {
        Collector collector = server.subscribe(new Collector(Long.MAX_VALUE));
        SendStream stream = client.session.sendStream(0);
        client.session.hello(new byte[] {'h', 'i'});
        pass(client, server, HELLO);
        server.session.welcome(new InboxTable(List.of()));
        pass(server, client, WELCOME);

        stream.trySend("a", Codecs.utf8());
        stream.trySend("", Codecs.utf8());
        pass(client, server, MESSAGES);
        pass(server, client, FIRST_ACK);
        stream.trySend("x".repeat(230), Codecs.utf8());
        pass(client, server, ANNOUNCE);
        pass(server, client, FETCH);
        pass(client, server, FIRST_PART, LAST_PART);
        pass(server, client, RELEASE, MORE_CREDITS);
        pass(client, server, SECOND_ACK);

        client.session.checkIdle();
        client.session.checkIdle();
        client.wake();
        pass(client, server, GIVE_BACK);
        var halfClose = client.session.ending().completeSending();
        pass(client, server, END);
        client.session.ending().close(IllegalStateException::new, "no");
        pass(client, server, CLOSE);
        server.settle();

        assertThat(halfClose).isCompleted();
        assertThat(collector.messages)
                .map(bytes -> new String(bytes, StandardCharsets.UTF_8))
                .containsExactly("a", "", "x".repeat(230));
        assertThat(collector.ended).isTrue();
        assertThat(server.session.ending().closeFailure()).hasMessageEndingWith(": no");
    }

    @Test
    void aGracefulEndThatCutsASendHasItsRecordedControlFrames() {
        Rig.connect(client, server);
        Collector collector = server.subscribe(new Collector(Long.MAX_VALUE));
        client.session.sendStream(0).trySend("a", Codecs.utf8());
        Rig.exchange(client, server);

        client.session.ending().onHandlerDone(false);
        client.session.ending().close(IllegalStateException::new, null);
        client.session.ending().endPeersGrace();
        String why = HexFormat.of().formatHex("a send or its handler".getBytes(StandardCharsets.UTF_8));
        assertThat(passControlFrames(client, server))
                .satisfiesExactly(
                        shutdown -> assertThat(shutdown).isEqualTo("05000000" + "03"),
                        end -> assertThat(end).startsWith("03000000" + why));
        assertThat(passControlFrames(server, client)).containsExactly("06000000" + "00", "03000000");
        assertThat(passControlFrames(client, server)).containsExactly("04000000");
        assertThat(collector.messages).hasSize(1);
    }

    /** Returns the code and the body of each. */
    private static List<String> passControlFrames(Rig from, Rig to) {
        from.settle();
        List<byte[]> frames = List.copyOf(from.sent);
        from.sent.clear();
        frames.forEach(frame -> to.receive(ByteBuffer.wrap(frame)));
        return frames.stream()
                .filter(frame -> frame[FrameDescriptor.TYPE_OFFSET] == FrameDescriptor.TYPE_CONTROL)
                .map(frame -> HexFormat.of().formatHex(frame, FrameDescriptor.ARGUMENT_OFFSET, frame.length))
                .toList();
    }

    @Test
    void anAnnouncementOfRegisteredMemoryHasItsRecordedBytes() {
        UnsafeBuffer announcement = new UnsafeBuffer(new byte[AnnouncementDescriptor.BYTES]);

        AnnouncementDescriptor.put(announcement, 0, 0x010203, 0x0A0B0C0D, 0x1112131415161718L);

        assertThat(announcement.byteArray()).isEqualTo(bytes("03020100 0d0c0b0a 1817161514131211"));
    }

    @Test
    void aLongControlFrameTravelsInRecordedParts() {
        client.session.hello("x".repeat(230).getBytes(StandardCharsets.UTF_8));

        pass(client, server, FIRST_OF_HELLO, LAST_OF_HELLO);

        assertThat(server.session.isHelloDone()).isTrue();
    }

    @Test
    void aMessageForAnInboxNamesItsStream() {
        Depths none = new Depths(0, 0);
        NegotiatedParams params = new NegotiatedParams(
                true,
                none,
                new ConnectParams(ConnectParams.Kind.RC, none, Rig.BUFFER_BYTES, 1000, 0xC1, Rig.FLOORS, 0, 0, 0, 0, 0),
                new ConnectParams(
                        ConnectParams.Kind.RC, none, Rig.BUFFER_BYTES, 1000, 0x5E, Rig.FLOORS, 1, 0, 0, 0, 0));
        Session session = new Session(
                client,
                new Lifecycle(ConnectionState.HANDSHAKING),
                params,
                new CreditPool[] {client.creditPool},
                client.budget,
                new BufferPool(Rig.PAYLOAD_BYTES, new BufferBudget(16 << 20)),
                List.of());
        session.hello(new byte[] {'h', 'i'});
        session.pump();
        byte[] welcome = bytes(WELCOME_TO_INBOX);
        session.onFrame(new UnsafeBuffer(welcome), 0, welcome.length, 0);
        session.sendStream(1).trySend("a", Codecs.utf8());
        session.pump();

        assertThat(client.sent).containsExactly(bytes(HELLO), bytes(FOR_INBOX));
    }
}
