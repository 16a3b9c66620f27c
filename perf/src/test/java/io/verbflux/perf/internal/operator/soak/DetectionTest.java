package io.verbflux.perf.internal.operator.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.core.Access;
import io.verbflux.core.Codecs;
import io.verbflux.core.Idle;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.perf.internal.process.RuntimeSettings;
import java.io.FileInputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Each kind of fault that a soak looks for is planted, and must be found. */
@Timeout(180)
class DetectionTest {
    private static final RuntimeSettings SETTINGS = new RuntimeSettings(Provider.EMBEDDED, Idle.SLEEP, 1);
    private static final long STREAM = 7;
    private static final int LENGTH = 100;

    private final Verifier verifier = new Verifier("message", STREAM, 0);

    @Test
    void aFlipInAnyByteAndAnyTruncation() {
        for (int at = 0; at < LENGTH; at++) {
            byte[] flipped = message(0);
            flipped[at] ^= 1;
            assertRefused(ByteBuffer.wrap(flipped), "message 0 has a wrong checksum");
            assertRefused(ByteBuffer.wrap(message(0), 0, at), "message 0 has a wrong checksum");
        }
        verifier.check(ByteBuffer.wrap(message(0)));
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 2})
    void aMessageThatIsRepeatedOrSkipped(long second) {
        verifier.check(ByteBuffer.wrap(message(0)));
        assertRefused(ByteBuffer.wrap(message(second)), "message 1 was due, but " + second + " came");
    }

    @Test
    void aMessageOfAnotherConnection() {
        assertRefused(ByteBuffer.wrap(Payload.make(STREAM + 1, 0, LENGTH, false)), "another stream");
    }

    @Test
    void aStreamThatCompletesBeforeItsLastMessage() {
        verifier.check(ByteBuffer.wrap(message(0)));
        assertThatIllegalStateException().isThrownBy(verifier::checkEnded).withMessageContaining("completed");
        verifier.check(ByteBuffer.wrap(Payload.make(STREAM, 1, LENGTH, true)));
        verifier.checkEnded();
    }

    @Test
    void aCallThatRanTwiceOrAlthoughItWasNotSent() {
        Tickets tickets = new Tickets(0);
        tickets.noteRun(1);
        tickets.noteNotSent(2);
        tickets.noteRun(3);

        assertThatIllegalStateException().isThrownBy(() -> tickets.noteRun(1)).withMessageContaining("twice");
        assertThatIllegalStateException().isThrownBy(() -> tickets.noteRun(2)).withMessageContaining("not sent");
        assertThatIllegalStateException()
                .isThrownBy(() -> tickets.noteNotSent(3))
                .withMessageContaining("not sent");
    }

    @Test
    void aProcessReportsMessagesOutOfOrder() throws Exception {
        assertReported(
                table -> {}, send(Flux.just(message(0), message(2))), "corruption: message 1 was due, but 2 came");
    }

    @Test
    void aProcessReportsAReadOfWrongBytes() throws Exception {
        assertReported(
                table -> table.buffer().setMemory(0, (int) table.size(), (byte) 1),
                send(Flux.empty()),
                "corruption: block ");
    }

    @Test
    void aProcessReportsASendThatAGracefulEndCut() throws Exception {
        assertReported(
                table -> {},
                // After its hello and one more message, the process is receiving. Before, the end is a mere loss.
                connection -> Mono.whenDelayError(
                                connection.send(Flux.<byte[]>never(), Codecs.bytes()),
                                connection
                                        .receive(Codecs.bytes())
                                        .take(2)
                                        .then(Mono.defer(() -> connection.disposeGracefully(Duration.ofMillis(1)))))
                        .onErrorComplete(),
                "did not finish sending");
    }

    @Test
    void descriptorsThatStayOpen() throws Exception {
        List<FileInputStream> leaked = new ArrayList<>();
        try (RdmaRuntime runtime = SETTINGS.build()) {
            Usage before = Usage.measure(runtime);
            for (int i = 0; i < 100; i++) {
                leaked.add(new FileInputStream("/dev/null"));
            }
            assertThat(Usage.measure(runtime).since(before))
                    .filteredOn(Usage.Growth::isLeak)
                    .extracting(Usage.Growth::label)
                    .contains("descriptors");
        } finally {
            CloseHelper.closeAll(leaked);
        }
    }

    /** Plays a faulty peer to a real child process. */
    private static void assertReported(
            Consumer<MemoryRegion> damage, Function<RdmaConnection, Mono<Void>> traffic, String fault)
            throws Exception {
        try (NodeProcess node = new NodeProcess(new Node.Plan(SETTINGS, 1, 2, 100, 1), Duration.ofSeconds(60));
                RdmaRuntime runtime = SETTINGS.build();
                MemoryRegion table = Blocks.newTable(runtime, STREAM)) {
            damage.accept(table);
            RdmaConnection connection = RdmaClient.create()
                    .runOn(runtime)
                    .port(node.ask("report").port())
                    .connectNow();
            RemoteRegion remote = connection.grant(table, Access.READ).block().remote();
            ConnectionWorkload.Hello hello =
                    new ConnectionWorkload.Hello(0, STREAM, STREAM, remote.address(), remote.rkey(), remote.size());
            connection
                    .send(Mono.just(hello), ConnectionWorkload.HELLO)
                    .then(traffic.apply(connection))
                    .block();

            assertThatIllegalStateException()
                    .isThrownBy(() -> {
                        while (node.ask("report").total().lost() == 0) {
                            Thread.sleep(20);
                        }
                    })
                    .withMessageContainingAll(fault, "from process 0 of process 1");
        }
    }

    private static Function<RdmaConnection, Mono<Void>> send(Flux<byte[]> messages) {
        return connection -> connection.send(messages, Codecs.bytes());
    }

    private void assertRefused(ByteBuffer payload, String text) {
        assertThatIllegalStateException()
                .isThrownBy(() -> verifier.check(payload))
                .withMessageContaining(text);
    }

    private static byte[] message(long sequence) {
        return Payload.make(STREAM, sequence, LENGTH, false);
    }
}
