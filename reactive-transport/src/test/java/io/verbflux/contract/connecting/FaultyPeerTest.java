package io.verbflux.contract.connecting;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Relay;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.Transport;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Peers of another version, or with bugs: real ones whose bytes a {@link Relay} alters. */
@ExpectedWarnings({"the peer broke the protocol", "speaks wire version", "speaks verbflux"})
class FaultyPeerTest {
    private static final String MAGIC = "VFLX";
    private static final int VERSION_OFFSET = 4;
    private static final int TOKEN_OFFSET = 16;

    @TestbedTest(Coverage.ONCE)
    void aNewerClientIsRefusedWithBothVersions(Testbed bed) throws IOException {
        Scene scene = new Scene(bed, Relay.setting(MAGIC, VERSION_OFFSET, 99), untouched -> {});

        assertThat(assertConnectFails(scene.faulty, Reason.INCOMPATIBLE))
                .hasMessageContainingAll("version 99", "version " + HandshakeDescriptor.VERSION);
        scene.assertOthersAreServed();
    }

    @TestbedTest(Coverage.ONCE)
    void aNewerServerIsLeftWithBothVersions(Testbed bed) throws IOException {
        Scene scene = new Scene(bed, untouched -> {}, Relay.setting(MAGIC, VERSION_OFFSET, 99));

        assertThat(assertConnectFails(scene.faulty, Reason.INCOMPATIBLE))
                .hasMessageContainingAll("version 99", "version " + HandshakeDescriptor.VERSION);
        scene.assertOthersAreServed();
    }

    @TestbedTest(Coverage.ONCE)
    void anRdmaClientOfAnotherProtocolIsRefused(Testbed bed) throws IOException {
        Scene scene = new Scene(bed, Relay.setting(MAGIC, 0, 0), untouched -> {});

        assertThat(assertConnectFails(scene.faulty, Reason.INCOMPATIBLE)).hasMessageContaining("verbflux");
        scene.assertOthersAreServed();
    }

    @TestbedTest(Coverage.ONCE)
    void aMalformedFrameEndsItsConnectionAfterTheMessagesBeforeIt(Testbed bed) throws IOException {
        // The byte before a message is the top one of its length.
        Scene scene = new Scene(bed, Relay.setting("damaged", -1, 0x7f), untouched -> {});
        RdmaConnection faulty = bed.connect(scene.faulty);
        RdmaConnection server = scene.acceptor.next();
        Await.completion(faulty.send(numbers(5), int64()));

        assertThat(faulty.trySend("damaged", utf8())).isTrue();

        assertThat(assertNumbersThenLoss(server.receive(int64()))).isEqualTo(5);
        Await.completion(faulty.onDispose());
        scene.assertOthersAreServed();
    }

    @TestbedTest(Coverage.ONCE)
    void aPeerThatOverdrawsItsWindowLosesItsConnection(Testbed bed) throws IOException {
        WindowInflater inflater = new WindowInflater();
        Scene scene = new Scene(bed, inflater::learnToken, inflater::inflate);
        RdmaConnection faulty = bed.connect(scene.faulty.initiatorDepth(1));
        RdmaConnection server = scene.acceptor.next();
        Codec<Long> codec = padded(Messages.FRAME_BYTES);

        Flood.of(faulty, codec).assertCutShort();

        assertThat(assertNumbersThenLoss(server.receive(codec)))
                .isLessThanOrEqualTo(server.negotiated().receiveWindow());
        scene.assertOthersAreServed();
    }

    /** Tells the client of one frame more than each window that the server grants. */
    private static final class WindowInflater {
        private volatile String token;

        void learnToken(ByteBuffer toServer) {
            String text = Relay.text(toServer);
            int offer = text.lastIndexOf(MAGIC);
            if (token == null && offer >= 0) {
                token = text.substring(offer + TOKEN_OFFSET, offer + TOKEN_OFFSET + Long.BYTES);
            }
        }

        void inflate(ByteBuffer toClient) {
            String text = Relay.text(toClient);
            toClient.order(ByteOrder.LITTLE_ENDIAN);
            for (int frame = text.indexOf(token); frame >= 0; frame = text.indexOf(token, frame + 1)) {
                int limit = frame + FrameDescriptor.WINDOW_LIMIT_OFFSET;
                toClient.putInt(limit, toClient.getInt(limit) + 1);
            }
        }
    }

    /** A server with one sound peer, and a client that reaches it through the relay. */
    private static final class Scene {
        final Testbed.Acceptor acceptor;
        final RdmaClient faulty;
        private final RdmaConnection sound;
        private final RdmaConnection soundAtServer;

        Scene(Testbed bed, Consumer<ByteBuffer> toServer, Consumer<ByteBuffer> toClient) throws IOException {
            EmbeddedSettings.set("wire_tcp", 1);
            acceptor = bed.accept(bed.server());
            sound = bed.connect(acceptor.bound());
            soundAtServer = acceptor.next();
            faulty = bed.client(bed.own(new Relay(acceptor.bound(), toServer, toClient))
                            .port())
                    .transport(Transport.RC);
        }

        void assertOthersAreServed() {
            Codec<Long> codec = padded(Messages.FRAME_BYTES);
            CompletableFuture<Void> sent = sound.send(numbers(2000), codec).toFuture();
            assertNumbers(soundAtServer.receive(codec).take(2000), 2000);
            Await.result(sent);
            assertThat(acceptor.accepted()).isEmpty();
        }
    }
}
