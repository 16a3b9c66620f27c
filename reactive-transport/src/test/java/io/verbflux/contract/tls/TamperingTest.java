package io.verbflux.contract.tls;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.Route;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Issuer;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Relay;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.CallFailedException;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Transport;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Someone between the two ends of a secure connection, on the TCP wire. */
@ExpectedWarnings({"the peer broke the protocol", "refused ", "there is no route"})
class TamperingTest {
    private static final String MAGIC = "VFLX";
    private static final int ID_OFFSET = 16;
    private static final int MAX_MESSAGE_OFFSET = 12;
    private static final int FEATURES_OFFSET = 34;
    private static final Codec<Long> CODEC = Messages.padded(4000);

    /** Gets the bytes that hold the client's second and later messages, with the position at a frame. */
    private interface Attack {
        void on(ByteBuffer chunk, int message, List<byte[]> earlierFrames);
    }

    private static byte[] frameIn(ByteBuffer chunk) {
        byte[] copy = new byte[chunk.remaining()];
        chunk.get(chunk.position(), copy);
        return copy;
    }

    @TestbedTest(Coverage.ONCE)
    void aChangedFrameEndsIt(Testbed bed) throws IOException {
        assertEndsAfterOneMessage(
                bed,
                (chunk, message, earlier) ->
                        chunk.put(chunk.position() + 500, (byte) (chunk.get(chunk.position() + 500) ^ 1)));
    }

    @TestbedTest(Coverage.ONCE)
    void soDoesAReplayedOne(Testbed bed) throws IOException {
        assertEndsAfterOneMessage(bed, (chunk, message, earlier) -> chunk.put(chunk.position(), earlier.get(0)));
    }

    /** The third takes the second's place, so that the wire beneath sees no gap. */
    @TestbedTest(Coverage.ONCE)
    void soDoesADroppedOne(Testbed bed) throws IOException {
        ByteBuffer held = ByteBuffer.allocate(8192);
        assertEndsAfterOneMessage(bed, (chunk, message, earlier) -> {
            if (message == 1) {
                held.put(chunk.slice(0, chunk.position()));
                chunk.limit(0);
            } else {
                held.put(frameIn(chunk));
                chunk.clear().put(held.flip()).flip();
            }
        });
    }

    @TestbedTest(Coverage.ONCE)
    void aForgedEndIsNoGracefulOne(Testbed bed) throws IOException {
        assertEndsAfterOneMessage(
                bed,
                (chunk, message, earlier) -> chunk.order(ByteOrder.LITTLE_ENDIAN)
                        .putInt(chunk.position() + FrameDescriptor.TYPE_OFFSET, FrameDescriptor.TYPE_CONTROL)
                        .putInt(chunk.position() + FrameDescriptor.ARGUMENT_OFFSET, ControlFrame.CLOSE.code()));
    }

    private static void assertEndsAfterOneMessage(Testbed bed, Attack attack) throws IOException {
        AtomicReference<String> sealedFrame = new AtomicReference<>();
        List<byte[]> frames = new CopyOnWriteArrayList<>();
        Scene scene = new Scene(
                bed,
                chunk -> {
                    int at = sealedFrame.get() == null ? -1 : Relay.text(chunk).lastIndexOf(sealedFrame.get());
                    if (at >= 0 && chunk.limit() - at > 4000) {
                        byte[] frame = frameIn(chunk.position(at));
                        if (!frames.isEmpty()) {
                            attack.on(chunk, frames.size(), frames);
                        }
                        frames.add(frame);
                    }
                },
                chunk -> {
                    String text = Relay.text(chunk);
                    int id = text.lastIndexOf(MAGIC) + ID_OFFSET;
                    if (id >= ID_OFFSET) {
                        sealedFrame.set(text.substring(id, id + Long.BYTES) + (char) SealedDescriptor.TYPE_SEALED);
                    }
                });
        RdmaConnection client = bed.connect(scene.client);
        RdmaConnection server = scene.acceptor.next();
        Flux<Long> received = server.receive(CODEC).cache();
        received.onErrorComplete().subscribe();

        try (LogCapture log = new LogCapture()) {
            Await.completion(client.send(Mono.just(0L), CODEC));
            for (long number = 1; number <= 2 && client.trySend(number, CODEC); number++) {
                long count = number + 1;
                Await.until("the relay has it", () -> frames.size() == count || server.isDisposed());
            }
            assertThat(assertNumbersThenLoss(received)).isOne();
            assertThat(log.hasWarningWith("TLS")).isTrue();
        }
        assertFails(client.disposeGracefully(), ConnectionLostException.class);
    }

    @TestbedTest(Coverage.ONCE)
    void aCutIsNoGracefulEndThoughEverySendWasAcknowledged(Testbed bed) throws IOException {
        Scene scene = new Scene(bed, untouched -> {}, untouched -> {});
        RdmaConnection client = bed.connect(scene.client);
        RdmaConnection server = scene.acceptor.next();
        Await.completion(client.send(Messages.numbers(3), int64()));

        scene.relay.dispose();

        assertThat(assertNumbersThenLoss(server.receive(int64()))).isEqualTo(3);
        Await.completion(client.onDispose());
        assertFails(client.disposeGracefully(), ConnectionLostException.class);
    }

    @TestbedTest(Coverage.ONCE)
    void changedParametersFailTheHandshake(Testbed bed) throws IOException {
        Scene scene = new Scene(bed, untouched -> {}, Relay.setting(MAGIC, MAX_MESSAGE_OFFSET, 1));

        try (LogCapture log = new LogCapture()) {
            assertConnectFails(scene.client, Reason.REFUSED);
            assertThat(log.hasWarningWith("different connection parameters")).isTrue();
        }
        assertThat(scene.acceptor.accepted()).isEmpty();
    }

    @TestbedTest(Coverage.ONCE)
    void aClientDoesNotFallBackWhenTheReplySaysPlain(Testbed bed) throws IOException {
        Scene scene = new Scene(bed, untouched -> {}, Relay.setting(MAGIC, FEATURES_OFFSET, 0));

        assertThat(assertConnectFails(scene.client, Reason.INCOMPATIBLE)).hasMessageContaining("does not use TLS");
    }

    @TestbedTest(Coverage.ONCE)
    void noTokenNameMessageOrReasonIsOnTheWire(Testbed bed) throws IOException {
        StringWriter seen = new StringWriter();
        Consumer<ByteBuffer> record = chunk -> seen.append(Relay.text(chunk));
        Scene scene = new Scene(bed, record, record);
        RdmaConnection client = bed.connect(scene.client.token(Mono.just("secret token".getBytes(UTF_8))));
        RdmaConnection server = scene.acceptor.next();
        String longText = "secret and long ".repeat(10_000);

        Await.completion(client.sendTo("secret inbox", Mono.just("secret message"), utf8()));
        assertFails(
                client.request(Route.of("secret route", utf8(), utf8()), "secret request"), CallFailedException.class);
        CompletableFuture<Void> sent =
                client.send(Flux.just(longText, longText, longText), utf8()).toFuture();
        assertThat(Await.values(server.receive(utf8()).take(3))).containsOnly(longText);
        Await.result(sent);

        assertThat(seen.toString()).hasSizeGreaterThan(3 * longText.length()).contains(MAGIC);
        assertThat(seen.toString().indexOf("secret")).isNegative();
    }

    private static final class Scene {
        final Testbed.Acceptor acceptor;
        final Relay relay;
        final RdmaClient client;

        Scene(Testbed bed, Consumer<ByteBuffer> toServer, Consumer<ByteBuffer> toClient) throws IOException {
            EmbeddedSettings.set("wire_tcp", 1);
            acceptor = bed.accept(bed.server().inbox("secret inbox").secure(Issuer.tls()));
            relay = bed.own(new Relay(acceptor.bound(), toServer, toClient));
            client = bed.client(relay.port()).transport(Transport.RC).secure(Issuer.tls());
        }
    }
}
